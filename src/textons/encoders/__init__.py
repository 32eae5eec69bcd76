"""Encoders: many descriptors become one vector, given a dictionary."""

from textons.encoders.base import Encoder
from textons.encoders.fisher import FisherVector
from textons.encoders.lasso import Lasso
from textons.encoders.nearest import NearestTexton
from textons.encoders.two_stage_ridge import TwoStageRidge

__all__ = ["Encoder", "FisherVector", "Lasso", "NearestTexton", "TwoStageRidge"]
