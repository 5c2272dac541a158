"""Published data sets, in the layout that their authors gave them."""
