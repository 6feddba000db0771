import random
import re

import pytest

from truerate.io.readers.suspects import needs_a_look

NAMES = (
    "total sum somme gesamt average avg mean median all mittelwert durchschnitt moyenne count anzahl min max"
)
ROWS = b"yes,0.25\nno,0.125\n" * 50


@pytest.mark.parametrize("form", [str.lower, str.title, str.upper])
def test_every_name_is_seen_and_no_longer_word(form):
    for name in map(form, [*NAMES.split(), "std", "variance", "promedio", "итого", "合計", "总计"]):
        assert needs_a_look(ROWS + f"{name},3\n".encode() + ROWS, ",", has_names=False), name
        assert not needs_a_look(ROWS + f"{name}xy,3\n".encode() + ROWS, ",", has_names=False), name


def test_a_row_without_a_name_is_seen_wherever_it_stands():
    draw = random.Random(0)
    for _ in range(300):
        block = "".join(draw.choices(["1", "22", ";", "\n", '""'], k=draw.randint(1, 12))).encode()
        assert needs_a_look(block, ";", has_names=True) == bool(re.search(rb'\n("")?;', block)), block
        assert not needs_a_look(block, ";", has_names=False)


@pytest.mark.parametrize("row", [b"Total,3\n", b"# a comment\n", "итого,3\n".encode()])
def test_a_long_block_is_searched_from_its_start_to_its_end(row):
    many = ROWS * 1500
    assert not needs_a_look(many, ",", has_names=True)
    for block in (row + many, many + row + many, many + row):
        assert needs_a_look(block, ",", has_names=True)
