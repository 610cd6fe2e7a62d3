"""Cases for the optimizers and schedules that are formulas, and for moving averages."""

from keras.optimizers import SGD, Adam, Adamax, Ftrl, Lamb, Lion, Nadam, schedules

from cases.optimizers import resumed, trained_by


def averaging(optimizer, rate, **options):
    return optimizer(rate, use_ema=True, ema_momentum=0.7, **options)


RULES = {
    "adamax": lambda: resumed(Adamax(0.03, 0.8, 0.9, epsilon=0.01, weight_decay=0.1)),
    "lion": lambda: resumed(Lion(schedules.InverseTimeDecay(0.03, 2, 0.3, staircase=True), 0.7)),
    "lamb": lambda: resumed(Lamb(0.03, 0.8, 0.9, epsilon=0.01, weight_decay=0.2)),
    "ftrl": lambda: resumed(Ftrl(0.3)),
    "ftrl_with_all": lambda: trained_by(Ftrl(0.3, -0.7, 0.2, 0.05, 0.1, 0.02, beta=0.1)),
    "polynomial": lambda: trained_by(SGD(schedules.PolynomialDecay(0.1, 7, 0.02, 0.5))),
    "polynomial_cycle": lambda: trained_by(SGD(schedules.PolynomialDecay(0.1, 4, cycle=True))),
    "inverse_time": lambda: trained_by(SGD(schedules.InverseTimeDecay(0.1, 3, 0.5))),
    "restarts": lambda: trained_by(SGD(schedules.CosineDecayRestarts(0.1, 2, 2.0, 0.7, 0.1))),
    "even_restarts": lambda: trained_by(SGD(schedules.CosineDecayRestarts(0.1, 3, 1.0, 0.5))),
    "ema": lambda: trained_by(averaging(Adam, 0.05)),
    "ema_overwriting": lambda: resumed(averaging(SGD, 0.1, ema_overwrite_frequency=4)),
    "ema_with_accumulation": lambda: resumed(
        averaging(Nadam, 0.03, ema_overwrite_frequency=3, gradient_accumulation_steps=2)
    ),
}
