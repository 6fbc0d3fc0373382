import math

import numpy as np
import pandas as pd

import pytest_modelcheck as mc


class TestBallpark:
    model = mc.Model(lambda price, a, b: a * np.exp(-b * price), price=(0, 10), a=(1, 1e3), b=(0.01, 2))
    shelf = pd.DataFrame({"price": np.linspace(1, 5, 40), "store": "north"})
    sold = 100 * np.exp(-0.4 * shelf.price)

    def check(self, guess, **options):
        return mc.ballpark(guess, features=self.shelf, response=self.sold, **options)

    def test_guesses_against_the_response(self, passes, fails):
        passes(self.model, self.check({"a": 150, "b": 0.5}))
        fails(self.model, self.check({"a": 2, "b": 0.5}), "times too small")
        fails(self.model, self.check({"a": -150, "b": 0.5}), "wrong sign")

    def test_fitted_values_against_the_guesses(self, passes, fails):
        passes(self.model, self.check({"a": 150, "b": 0.5}, fitted=np.array([100, 0.4])))
        fails(self.model, self.check({"a": 150, "b": 0.5}, fitted={"b": 0.004, "a": 100}), "b = 0.004 is far")

    def test_rows_outside_the_model_s_where_are_left_out(self, passes, fails, refused):
        model = mc.Model(lambda price, a: a * math.log(price - 2), price=(0, 10), a=(1, 99))
        check = self.check({"a": 50})
        result = passes(model.where(lambda price: price > 2 and price < 9), check)
        assert "over 30 rows\n10 more rows are outside" in result.message
        fails(model.where(lambda price: price > 2), self.check({"a": 5000}), "times too large")
        refused(lambda: (model.where(lambda price, a: (price > 2) & (a < 20)), check), "leaves no row")
