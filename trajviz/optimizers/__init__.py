"""Update rules. Each built-in one is here under its class name, as in `optimizers.DMAdam`."""

# ruff: noqa: F403
from trajviz.optimizers.adam import *
from trajviz.optimizers.averaging import *
from trajviz.optimizers.classical import *
from trajviz.optimizers.geometry import *
from trajviz.optimizers.matrices import *
from trajviz.optimizers.moments import *
from trajviz.optimizers.normalised import *
from trajviz.optimizers.oracle import Oracle as Oracle
from trajviz.optimizers.papers import *
from trajviz.optimizers.registry import GROUPS as GROUPS
from trajviz.optimizers.registry import RULES as RULES
from trajviz.optimizers.rule import Count as Count
from trajviz.optimizers.rule import Decay as Decay
from trajviz.optimizers.rule import Fraction as Fraction
from trajviz.optimizers.rule import NonNegative as NonNegative
from trajviz.optimizers.rule import Positive as Positive
from trajviz.optimizers.rule import Rule as Rule
from trajviz.optimizers.rule import Share as Share
from trajviz.optimizers.state import State as State
from trajviz.optimizers.step_sizes import *
from trajviz.optimizers.wrapper import Wrapper as Wrapper
from trajviz.optimizers.wrappers import *
