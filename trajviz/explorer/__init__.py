"""One self-contained HTML page. Its rules and surfaces are printed from the traced step."""
