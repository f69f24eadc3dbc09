"""Children that the tests share, since each new one takes seconds to import transformers."""

from tokenizer_editor.encoding.pool import Pool


class BorrowingPool(Pool):
    """For an `Editor`, which makes a pool of its own and closes it."""

    def __init__(self, lender):
        super().__init__()
        self._lender, self._borrowed = lender, set()

    def warm_up(self, warm=True):
        self._lender.warm_up(warm)

    def take(self, python=None, warm=True):
        self.check_open()
        self._borrowed.add(child := self._lender.take(python, warm))
        return child

    def give_back(self, child):
        if child in self._borrowed:
            self._borrowed.remove(child)
            self._lender.give_back(child)

    def close(self):
        super().close()
        for child in list(self._borrowed):
            self.give_back(child)
