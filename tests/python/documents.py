import re

from support.shop import ROOT


def code_in(page, language):
    """The blocks of code in one of the project's pages."""
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
