"""The README, the tutorial and every guide do in the playground what they say."""

import pytest

from docs.pages import RUNNABLE, name_of
from docs.playground import Playground
from docs.runner import Runner
from support.project import ROOT


@pytest.fixture(scope="module")
def playground(tmp_path_factory):
    playground = Playground(tmp_path_factory.mktemp("playground"))
    try:
        playground.await_start()
        yield playground
    finally:
        playground.daemon.stop()


@pytest.mark.parametrize("page", RUNNABLE, ids=name_of)
def test_a_page_prints_what_it_shows(page, playground, tmp_path):
    for folder in ("examples", "deploy", "scripts"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    playground.clean()
    if "kubectl apply" in page.read_text():
        playground.await_free_gpus()
    if reports := Runner(tmp_path, playground.environment).run(page):
        pytest.fail("\n".join(reports), pytrace=False)
