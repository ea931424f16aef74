"""What can be checked of the pages without running them."""

import pytest

from docs.links import broken_links, reachable_from
from docs.names import unknown_names
from docs.pages import INDEX, RUNNABLE, all_pages, name_of
from docs.runner import unchecked_blocks


def expect_none(check, pages):
    if problems := [problem for page in pages for problem in check(page)]:
        pytest.fail("\n".join(problems), pytrace=False)


def test_every_link_leads_to_a_file_and_a_heading():
    expect_none(broken_links, all_pages())


def test_every_page_of_the_docs_can_be_reached_from_the_index():
    unreached = set(all_pages(INDEX.parent)) - reachable_from(INDEX)
    assert sorted(map(name_of, unreached)) == []


def test_every_block_is_run_or_says_why_not():
    expect_none(unchecked_blocks, RUNNABLE)


def test_the_commands_flags_and_chart_values_that_are_named_exist():
    expect_none(unknown_names, RUNNABLE)
