class RowScorer:
    n_classes: int
    n_columns: int

class TextReader: ...
