"""Aggregates, and the UDFs over frames."""

from typing import Any

from volley.plan import syntax as S
from volley.plan.connect.expressions import read_udf
from volley.plan.connect.literals import read_literal
from volley.plan.connect.reader import Reader, relation
from volley.plan.errors import refused
from volley.plan.frame import Frame
from volley.plan.relations.aggregate import aggregate, cube_sets, rollup_sets
from volley.plan.relations.frame_udfs import map_frames, map_groups
from volley.plan.relations.reshape import pivot
from volley.plan.relations.select import select_list_items
from volley.plan.resolve import Item, Resolver

_IN_A_DICT = {"mean": "avg", "average": "avg", "size": "count"}


def _from_dict(entry: S.Syntax) -> S.Syntax:
    """agg({"x": "mean"}) has words of its own for some aggregates."""
    match entry:
        case S.Call(name, (S.Name(),)) if name.lower() in _IN_A_DICT:
            return S.Call(_IN_A_DICT[name.lower()], entry.args)
    return entry


@relation("aggregate")
def _aggregate(reader: Reader, node: Any) -> Frame:
    frame = reader.relation(node.input)
    resolver = Resolver(reader.scope, frame)
    key_items = resolver.items(reader.expressions(node.grouping_expressions))
    keys = [item.expr for item in key_items]
    sets: list[list[int]] | None = None
    measures = select_list_items(
        reader.scope, frame, [*map(_from_dict, reader.expressions(node.aggregate_expressions))]
    )
    if node.group_type == node.GROUP_TYPE_PIVOT:
        values = [Item(read_literal(reader.context, value)) for value in node.pivot.values]
        return pivot(
            reader.scope, frame, key_items, resolver(reader.expression(node.pivot.col)), values, measures
        )
    if node.group_type == node.GROUP_TYPE_ROLLUP:
        sets = rollup_sets(len(keys))
    elif node.group_type == node.GROUP_TYPE_CUBE:
        sets = cube_sets(len(keys))
    elif node.group_type == node.GROUP_TYPE_GROUPING_SETS:
        members = [resolver.arguments(reader.expressions(set_.grouping_set)) for set_ in node.grouping_sets]
        keys += [key for set_ in members for key in set_ if key not in keys]
        sets = [[keys.index(key) for key in set_] for set_ in members]
    return aggregate(frame, keys, [*key_items, *measures], sets)


@relation("map_partitions")
def _map(reader: Reader, node: Any) -> Frame:
    if node.is_barrier or node.HasField("profile_id"):
        raise refused("barrier mode or resource profiles")
    return map_frames(reader.relation(node.input), read_udf(node.func))


@relation("group_map")
def _grouped_map(reader: Reader, node: Any) -> Frame:
    if node.HasField("transform_with_state_info"):
        raise refused("transformWithState")
    side = reader.relation(node.input), reader.expressions(node.grouping_expressions)
    return map_groups(reader.scope, [side], read_udf(node.func))


@relation("co_group_map")
def _cogroup(reader: Reader, node: Any) -> Frame:
    left = reader.relation(node.input), reader.expressions(node.input_grouping_expressions)
    right = reader.relation(node.other), reader.expressions(node.other_grouping_expressions)
    return map_groups(reader.scope, [left, right], read_udf(node.func))
