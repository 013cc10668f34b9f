"""The commands that start from data. Each imports its tools when it runs, which keeps the others quick."""

from . import options
from .terminal import print_json


def paper(
    output: options.Output,
    data: options.DataArgument = None,
    test: options.Test = None,
    label: options.Label = None,
    drop: options.Drop = None,
    positive: options.Positive = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    scale: options.Scale = None,
    sim: options.Sim = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> int:
    """Train, verify and cost the three cores of the paper's Fig. 3."""
    from svmgen.flow import reproduce_paper
    from svmgen.flow.records import energy_record, verification_record
    from svmgen.model.data import load_data

    from .summaries import show_paper

    dataset = load_data(
        data, test=test, label=label, drop=drop or (), positive=positive, header=header, decimal=decimal
    )
    result = reproduce_paper(dataset, output, scaling=options.scaling_of(scale), simulator=sim, seed=seed)
    if json:
        verifications = [verification_record(each) for each in result.verifications]
        print_json({"saving": result.saving, "verify": verifications, "energy": energy_record(result.estimates)})
    else:
        show_paper(result)
    return 0 if all(each.passed for each in result.verifications) else 1
