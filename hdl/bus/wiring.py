"""Joins the parts of a bus's top module."""

from collections.abc import Mapping

from amaranth.hdl import Value

from ..build.block import Block
from ..build.scope import Nets, Scope


def join_by_name(scope: Scope, parts: Mapping[str, Block], aliases: Mapping[str, str] = {}, **own: Value) -> Nets:
    """Place the parts, with one net for all ports of one name, and return the nets.

    Each input must match an output of a part, an input of this block, or a net in `own`, in name and width. `aliases`
    gives the name of the net for an input that has another.
    """
    nets = {port: scope[port] for port in scope.block.inputs} | own
    for part in parts.values():
        for port, width in part.outputs.items():
            if width and port in nets:
                raise TypeError(f"{port} has two drivers.")
            if width:
                nets[port] = scope[port] if port in scope.block.outputs else scope.signal(port, width)
    unread = set(nets) - {*scope.block.inputs, *scope.block.outputs}
    for name, part in parts.items():
        wanted = {port: width for port, width in (part.inputs | part.outputs).items() if width}
        connected = {port: nets[aliases.get(port, port)] for port in wanted}
        if wrong := [port for port, net in connected.items() if len(net) != wanted[port]]:
            raise TypeError(f"{name} has other widths for {', '.join(wrong)}.")
        scope.place(name, part, **connected)
        unread -= {aliases.get(port, port) for port in wanted if port in part.inputs}
    scope.ignore(*(nets[port] for port in sorted(unread)))
    return nets
