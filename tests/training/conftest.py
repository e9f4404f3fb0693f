from tests.torch.conftest import collect_ignore_glob, one_thread_and_a_seed

__all__ = ["collect_ignore_glob", "one_thread_and_a_seed"]
