import numba

from vdqn_lightning.tabular import cartpole, kernel


def test_no_compiled_function_depends_on_a_cache_on_disk():
    values = [value for module in (cartpole, kernel) for value in vars(module).values()]
    compiled = list(filter(numba.extending.is_jitted, values))
    assert compiled
    assert [function for function in compiled if function.stats.cache_path] == []
