"""Every rule as a `torch.optim.Optimizer`, under its class name: `trajviz.torch.DMAdam`."""

from trajviz.optimizers import RULES
from trajviz.torch.optimizer import RuleOptimizer, optimizer_class
from trajviz.torch.recorder import Recorder
from trajviz.torch.task import TrainingTask as Task

globals().update({rule.__name__: optimizer_class(rule) for rule in RULES.values()})

__all__ = ["Recorder", "RuleOptimizer", "Task", "optimizer_class"]
__all__ += [rule.__name__ for rule in RULES.values()]
