"""The `pycon` blocks of the manual print what they show."""

import doctest
import re

import pytest


@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md", "docs/python.md"])
def test_the_examples_print_what_the_page_shows(checkout, page):
    blocks = re.findall(r"```pycon\n(.*?)```", (checkout / page).read_text(encoding="utf-8"), re.DOTALL)
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest("\n".join(blocks), {}, page, page, 0))
    assert results.attempted and not results.failed
