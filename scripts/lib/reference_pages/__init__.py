"""The generators behind scripts/reference. The page() of each module returns Markdown."""
