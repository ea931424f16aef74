"""Checks relative links and their anchors as GitHub resolves them. It uses no network."""

import re
from collections import Counter
from urllib.parse import unquote

from docs.pages import line_at, name_of, prose_of

# A code span is matched only so that what looks like a link inside it is passed over.
LINK = re.compile(
    r"(`+)[^`]+\1|\]\((?P<inline>[^)\s]+)[^)]*\)|^\[[^\]^]+\]: +(?P<defined>\S+)", re.M
)


def anchors_of(page):
    prose = prose_of(page)
    anchors, seen = set(re.findall(r'<a (?:id|name)="(.*?)"', prose)), Counter()
    for heading in re.findall(r"^#+ +(.*?) *$", prose, re.M):
        words = re.sub(r"\]\(.*?\)", "", heading).lower()
        slug = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        anchors.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1
    return anchors


def links_of(page):
    """Yields the line, the text, the target file and the anchor of each relative link."""
    prose = prose_of(page)
    for found in LINK.finditer(prose):
        link = found["inline"] or found["defined"]
        if link and not re.match(r"[a-z]+:", link):
            path, _, anchor = unquote(link).partition("#")
            target = (page.parent / path).resolve() if path else page
            yield line_at(prose, found.start()), link, target, anchor


def broken_links(page):
    problems = []
    for line, link, target, anchor in links_of(page):
        if not target.exists():
            problems.append(f"{name_of(page)}:{line}: {link}: no such file")
        elif anchor and target.suffix == ".md" and anchor not in anchors_of(target):
            problems.append(f"{name_of(page)}:{line}: {link}: no such heading")
    return problems


def reachable_from(start):
    """The pages that a reader gets to by following links from `start`."""
    reached, to_visit = set(), [start]
    while to_visit:
        page = to_visit.pop()
        if page not in reached and page.suffix == ".md" and page.exists():
            reached.add(page)
            to_visit += [target for _, _, target, _ in links_of(page)]
    return reached
