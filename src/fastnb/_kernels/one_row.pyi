class RowScorer:
    n_classes: int
    n_columns: int
    n_sparse: int

class TextReader: ...
