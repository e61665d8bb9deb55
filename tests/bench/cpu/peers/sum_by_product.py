"""As sum_first.py, with BLAS for the sum too."""

import sum_first


class ModelNew(sum_first.ModelNew):
    def columns(self):
        return self.weight.new_ones(len(self.weight)) @ self.weight
