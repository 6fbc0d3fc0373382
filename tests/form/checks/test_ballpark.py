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
