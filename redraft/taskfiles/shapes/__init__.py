"""The shapes in which data sets hold tests and references, converted to the kinds' columns.

To add a shape, write a module that defines a `Shape`, and list it here.
"""

from redraft.data.places import Placed
from redraft.taskfiles.shapes import asserts, cases, contests, input_output, lists, solutions

# In the order in which they convert a row.
SHAPES = (
    lists.SHAPE,
    cases.SHAPE,
    contests.SHAPE,
    input_output.SHAPE,
    solutions.SHAPE,
    asserts.SHAPE,
)
SHAPE_COLUMNS = {name: fills for shape in SHAPES for name, fills in shape.columns.items()}


def reshape(row: Placed) -> None:
    """Converts a row of our columns in place. Raises InputError for a value of no known shape."""
    for shape in SHAPES:
        shape.convert(row)
