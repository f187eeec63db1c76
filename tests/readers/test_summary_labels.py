"""The array search for summary labels finds exactly the cells that have a rank."""

from linfit.parsing.cell_array import CellArray
from linfit.readers.summary_labels import find_summary_labels, rank_label

LABELS = (
    "Total|Grand total|Subtotal|sub-totals|SUM|Summe|Gesamt|Gesamtergebnis|Ergebnis|Totaal|Razem|"
    "Toplam|ИТОГО|合計|Mean|Average|avg|Mittelwert|Durchschnitt|Moyenne|Promedio|Gemiddelde|Overall|"
    "Aggregated|Median|Variance|S.D.|All|Σ|Stdev|StErr|st. dev|std_error|Standard deviation|SD|st|"
    "Min|Maximum|Count|N|Range|Mode|Var|SE|SEM|Média|Media|Somme|Soma|Suma|%CV|RSD %| Site 3 total "
).split("|")


def test_every_label_is_found_among_other_text():
    cells = [
        cell
        for index, label in enumerate(LABELS)
        for cell in (label, f"tomato {index}", "", "s" * 99)
    ]
    rows, labels = find_summary_labels(CellArray.from_texts(cells))
    assert all(rank_label(label.strip()) for label in LABELS)
    assert (rows.tolist(), labels) == (
        list(range(0, len(cells), 4)),
        [label.strip() for label in LABELS],
    )
