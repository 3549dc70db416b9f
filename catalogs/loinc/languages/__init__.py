"""Laboratory names in other languages, read with the help of LOINC's own translations: its linguistic variants.

`variants` reads them, `parallel_text` pairs them with the English, `alignment` learns a glossary from the pairs, and
`translator` applies it. `recognition` tells which language some names are in, and `cache` keeps what was learnt.
"""
