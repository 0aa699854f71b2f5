"""Tables as one LaTeX file that compiles alone, and can be `\\input` into a paper as it is."""

from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

from mocobench.reporting.tables import Table, TableLine

SYMBOLS = {
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "|": r"\textbar{}",
    "[": "{[}",
}
escape = UnicodeToLatexEncoder(
    conversion_rules=[
        UnicodeToLatexConversionRule(RULE_DICT, {ord(key): code for key, code in SYMBOLS.items()}),
        "defaults",
    ],
    unknown_char_policy="replace",
    unknown_char_warning=False,
).unicode_to_latex

# LaTeX sets \@nodocument to \relax once a document has begun.
OPENING = r"""\expandafter\ifx\csname @nodocument\endcsname\relax
  \let\mocobenchend\relax
\else
  \documentclass{article}
  \usepackage[T1]{fontenc}
  \usepackage{booktabs,graphicx}
  \usepackage[paperwidth=22cm,paperheight=%dcm,margin=1cm]{geometry}
  \def\mocobenchend{\end{document}}
  \begin{document}
\fi
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
\providecommand{\resizebox}[3]{#3}
"""
RULES = {"": "", "strong": "\\midrule\n", "light": "\\noalign{\\smallskip}\n"}


def to_latex(tables: list[Table]) -> str:
    height = 16 + sum(len(table.rows) for table in tables) * 2 // 3
    return "\n".join([OPENING % height, *map(_table, tables), "\\mocobenchend\n"])


def _table(table: Table) -> str:
    columns = len(table.headings)
    alignment = "l" * table.text_columns + "r" * (columns - table.text_columns)
    lines = [
        r"\begin{table*}[!t]\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{_text(table.title.removeprefix('Table 1. '))}}}",
        rf"\resizebox{{\linewidth}}{{!}}{{\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(map(_text, table.headings)) + r" \\",
        r"\midrule",
        *(_row(row, columns) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {_text(' '.join(table.notes))}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines)


def _row(row: TableLine, columns: int) -> str:
    cells = [rf"\textbf{{{_text(c.text)}}}" if c.bold else _text(c.text) for c in row.cells]
    if row.remark:
        cells.append(
            rf"\multicolumn{{{columns - len(cells)}}}{{p{{0.55\linewidth}}}}{{{_text(row.remark)}}}"
        )
    return RULES[row.rule] + " & ".join(cells) + r" \\"


def _text(text: str) -> str:
    return escape(" ".join(text.split()))
