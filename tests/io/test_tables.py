from trajviz.io.tables import Table


def test_a_wide_latex_table_is_folded_before_its_type_shrinks():
    settings = "momentum=0.987,beta2=0.99959,beta3=0.9999"
    rows = [[name, "Adam", settings, "x" * 55] for name in ("A surface of a long name", "")]
    text = Table(["surface", "optimizer", "also tuned", "other"], rows).latex("t")
    assert r"\multicolumn{3}{l}{\emph{A surface of a long name}}" in text
    assert text.count(r"momentum=0.987\\beta2=0.99959\\beta3=0.9999") == 2
    assert r"\footnotesize" in text
