import pytest
from pydantic import ValidationError

import fewshot
from fewshot.config.catalog import Catalog
from fewshot.config.options import defaults_of
from fewshot.methods import MAML, Setup
from tests.support import Unchanged, class_of, settings_of


def test_traits_are_inherited_one_by_one_however_they_were_declared():
    class AsOneValue(MAML):
        traits = fewshot.Traits(has_learned_head=False)

    class AsAnAttribute(AsOneValue):
        test_options = ("inner_lr",)

    changed = {"has_learned_head": False, "test_options": ("inner_lr",)}
    assert AsAnAttribute.traits.model_dump() == MAML.traits.model_dump() | changed
    assert MAML.has_learned_head and not AsOneValue.has_learned_head
    method = AsAnAttribute(Unchanged(), Setup((2,), 3, 3))
    assert (method.traits.fixed_way, AsAnAttribute.traits.fixed_way) == (3, None)


@pytest.mark.parametrize("declared", [{"transductiv": True}, {"trains_on": "episode"}])
def test_a_misspelt_trait_is_refused(declared):
    with pytest.raises(ValidationError):
        fewshot.Traits(**declared)


def test_no_config_repeats_a_default_or_gives_a_class_another():
    catalog = Catalog()
    for name in catalog.files("method"):
        # An interpolation ties an option to another key, and is no default of its own.
        options = {key: value for key, value in catalog.options("method", name).items() if "${" not in str(value)}
        if "_target_" in options:
            assert set(options) - set(catalog.class_defaults("method", name)) <= {"_target_", "recipes", "defaults"}
    defaults = defaults_of(class_of("r2d2"))
    assert defaults.items() <= settings_of("method=r2d2", "recipe=general").method.items()
