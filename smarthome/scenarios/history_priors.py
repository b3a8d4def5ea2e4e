"""What `history` believes about each kind of series before it has seen any of it.

The generic days are round guesses. The coefficients are one pooled fit for each kind, printed by
`python -m benchmarks.forecast`, which names the series: no test day of a benchmark is among them.
"""

from dataclasses import dataclass

import numpy as np

from smarthome.schema import Array

LEADS_HOURS = (0, 1, 3, 8, 24, 48)
# With no lead, the forecast is half the present value, and half the usual one plus the anomaly.
PERSISTENCE = (50, 0, 0, 0, 0, 0, 0, 50, 0, 0, 0, 0, 0, 0, 0, 0, 0)


@dataclass(frozen=True)
class SeriesPrior:
    """The generic day is `size` × `gain` + `offset`, each given for every third hour from 00:00.

    Its mean absolute error is `spread_share` × `size` × `gain` + `spread`, and a departure from it
    fades over `fade_hours`. `size`, in the series' unit, holds only until there is a value.
    """

    size: float
    fade_hours: float
    coefficients: str  # hundredths: a row for each later lead, a column for each feature
    spread_share: float = 0.0
    spread: float = 0.0
    gain: tuple[float, ...] = (1,) * 8
    offset: tuple[float, ...] = (0,) * 8
    follows_people: bool = False  # keeps to the wall clock and the week, not to the sun
    has_floor: bool = False
    sunlit: bool = False
    spiky: bool = False

    def generic(self, hours: Array) -> Array:
        """The gain and offset of the value, then those of its spread: [hours, 4]."""
        gain, offset = (
            np.interp(hours, np.arange(0, 24, 3), points, period=24)
            for points in (self.gain, self.offset)
        )
        return np.stack([gain, offset, self.spread_share * gain, 0 * gain + self.spread], 1)

    def coefficients_at(self, lead_hours: float) -> Array:
        table = np.vstack([PERSISTENCE, np.loadtxt(self.coefficients.splitlines())]) / 100
        return np.array([np.interp(lead_hours, LEADS_HOURS, column) for column in table.T])


PRIORS = {
    "load": SeriesPrior(
        size=0.8,
        fade_hours=2,
        spread_share=0.45,
        gain=(0.8, 0.6, 0.8, 1, 1, 1.1, 1.5, 1.2),
        follows_people=True,
        has_floor=True,
        coefficients="""\
             12   2  15  19 -10  12  20  10   0  32   1   5  10   8  27  24   8
              1   5  10   6   0  13  20   2   2  28   8   0  14  16  27  39  14
              4  -8  13   0   8   9  20   1   2  18  10  -1  20  22  29  45  13
              1   8  11 -11  20 -15  20   7   5   7   7   0  27   6  19  44  15
             -1   4  15  -7  11 -23  20   3   6   4   3   1  34   5  21  49  17""",
    ),
    "solar": SeriesPrior(
        size=0.5,
        fade_hours=2,
        spread_share=0.35,
        gain=(0, 0, 0, 0.65, 1, 0.65, 0, 0),
        has_floor=True,
        sunlit=True,
        coefficients="""\
             22 -13   2  57  13  -8   0   0  -1  19  -2  -1   7   6  17   0   0
             11 -20   7  39  35 -14   0  -1   2  15  -4  10  22   6   8   0   0
             -9  -2   3  15  59 -29   0   0   4  12 -11  27  24   1  -1   0   0
              0   1   0  -7  18 -39   0   4   5   7   4  24  19   3  -6   0   0
             -5  -1   1  -7   7 -36   0   0   6   0   0  29  17  -1  -4   0   0""",
    ),
    "temperature": SeriesPrior(
        size=15,
        fade_hours=12,
        spread=2.5,
        offset=(-2, -3.5, -4, 0, 3, 4.5, 2.5, -0.5),
        coefficients="""\
             55  -3  14  29 -11  -2   0  12  -3  11   2  -1   0  -1  39   0   0
             54 -25  27  38  -8 -15   0   5  -2  18   5  -2  -2  -1  33   0   0
             44 -29  18  17  35 -46   0   2  -1  18  12  -5  -7  10  32   0   0
             10   9  12   4  15 -39   0  13   0   7  13  -5 -15  -9  17   0   0
              7   0  13   1   7 -32   0   7   0   5   7 -10 -24 -12  23   0   0""",
    ),
    "price": SeriesPrior(
        size=10,
        fade_hours=3,
        spread_share=0.25,
        gain=(0.85, 0.8, 0.95, 1.05, 1, 1.05, 1.25, 1.05),
        follows_people=True,
        has_floor=True,
        spiky=True,
        coefficients="""\
             21  33   0  15   1  -1   0  18  -4  13  -1   2   2   1  41   5   4
              8  21   2  23  21 -11   0   7  -1  15   2   2   6   1  35  14  12
             -2  18  -6  21  30 -18   0   3   2  12   5   1  12   3  37  37  15
             -3  26  -7  -2   0 -10   0   0   3   1  14  -2  20  -1  31  58  20
              2   9   6   0  -6  -9   0  -7   3  12   4  -1  24  -2  34  64  28""",
    ),
}
