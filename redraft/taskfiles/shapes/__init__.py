"""The shapes in which data sets hold tests and references, converted to the kinds' columns.

To add a shape, write a module that defines a `Shape`, and list it here.
"""

from redraft.taskfiles.shapes import (
    assert_case,
    asserts,
    case_list,
    cases,
    chat,
    codeforces,
    contests,
    ground_truth,
    input_output,
    json_lines,
    leetcode,
    lists,
    nulls,
    sequences,
    solutions,
    sources,
    verification_info,
)
from redraft.taskfiles.shapes.base import Draft

# In the order in which they convert a row. One may hand its result to a later one.
SHAPES = (
    chat.SHAPE,
    leetcode.SHAPE,
    ground_truth.SHAPE,
    verification_info.SHAPE,
    sources.SHAPE,
    nulls.SHAPE,
    sequences.SHAPE,
    codeforces.SHAPE,
    lists.SHAPE,
    cases.SHAPE,
    contests.SHAPE,
    case_list.SHAPE,
    assert_case.SHAPE,
    json_lines.SHAPE,
    input_output.SHAPE,
    solutions.SHAPE,
    asserts.SHAPE,
)
SHAPE_COLUMNS = {name: fills for shape in SHAPES for name, fills in shape.columns.items()}
FOREIGN_COLUMNS = frozenset(name for shape in SHAPES for name in shape.reads)


def reshape(row: Draft) -> None:
    """Converts a row of our columns in place. Raises InputError for a value of no known shape."""
    for shape in SHAPES:
        shape.convert(row)
