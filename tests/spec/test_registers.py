"""What the options for the field add to the register map."""

from dataclasses import replace

from support.cores import SMALL

from svmgen.spec.registers import identity, registers

ON_BUS = replace(SMALL, bus="axi")


def test_an_option_adds_its_own_register_at_a_fixed_offset():
    def added(**options):
        described = registers(replace(ON_BUS, **options))
        return {name: register.offset for name, register in described.items() if name not in registers(ON_BUS)}

    assert (added(gamma_steps=2), added(restore=True)) == ({"gamma_shift": 0x30}, {"restore": 0x34})
    assert added(decay="step", class_weights=(1, 2)) == {}


def test_each_option_changes_the_identity():
    options = [{}, {"decay": "step"}, {"gamma_steps": 2}, {"restore": True}]
    options += [{"class_weights": weights} for weights in ((1, 2), (2, 1))]
    assert len({identity(replace(ON_BUS, **each)) for each in options}) == len(options)
