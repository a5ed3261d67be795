"""Classical machine learning: decision trees, tables of categories and coupled classifiers."""
