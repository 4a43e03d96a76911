"""Trains a torch.nn.Sequential on Paceline's engine."""

from paceline.pytorch._fit import fit
from paceline.pytorch._layers import Residual

__all__ = ["Residual", "fit"]
