from plantnet.reports.tables import Table, with_interval


def test_names_stay_text_in_latex_and_markdown():
    table = Table(["name"], [["<b>x"], ["-ve"], ["=1+1"], [r"[a_b|\input{c}] 5%"], ["a\n# b"]])
    assert "\\textless{}b\\textgreater{}x \\\\\n{-}ve \\\\\n=1+1 \\\\\n" in table.latex()
    assert r"{[}a\_b\textbar{}\textbackslash{}input\{c\}{]} 5\%" in table.latex()
    assert r"| \<b\>x |" in table.markdown() and r"a\_b\|" in table.markdown()
    assert "| a # b |" in table.markdown()


def test_rounding_never_closes_an_interval():
    assert with_interval(1, 0.9996, 1) == "1.000 (0.999 to 1.000)"
    assert with_interval(0.5, 0.25, 0.75) == "0.500 (0.250 to 0.750)"
