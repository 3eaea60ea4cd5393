"""Hydra would read and merge the built-in configs anew for each of some thousand jobs. Each job gets its own copy."""

import copy
import pickle

from hydra._internal import defaults_list
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository
from hydra.core.override_parser.overrides_parser import OverridesParser

from fewshot.config.catalog import CONFIG_DIR


def remember_built_in_configs(patch):
    load, merge = CachingConfigRepository.load_config, ConfigLoaderImpl._compose_config_from_defaults_list
    parse, loaded, merged, parsed = OverridesParser.parse_rule, {}, {}, {}

    choices, load_one = defaults_list._create_interpolation_map, ConfigLoaderImpl._load_single_config

    def choices_if_read(overrides, defaults, self_added):
        return choices(overrides, defaults, self_added) if any(each.is_interpolation() for each in defaults) else None

    def load_config(repository, config_path):
        if (found := loaded.get(config_path)) is None and (found := load(repository, config_path)):
            is_named_by_its_content = config_path.startswith(("recipe/chosen/", "recipe/settings/", "recipe/named/"))
            is_hydras = config_path.startswith("hydra/") and found.provider == "hydra"
            if found.path == f"file://{CONFIG_DIR}" or is_named_by_its_content or is_hydras:
                loaded[config_path] = found
        return found

    def own_copy(loader, default, repo):  # merging takes the nodes over, and changes them
        found = copy.copy(load_one(loader, default=default, repo=repo))
        found.config = pickle.loads(pickle.dumps(found.config))
        return found

    def merged_defaults(loader, defaults, repo):
        key = tuple((each.config_path, each.package) for each in defaults)
        if not all(path in loaded for path, _ in key):
            return merge(loader, defaults=defaults, repo=repo)
        if key not in merged:
            merged[key] = pickle.dumps(merge(loader, defaults=defaults, repo=repo))
        return pickle.loads(merged[key])

    def parse_rule(parser, text, rule):
        if "(" in text:  # a function, which may shuffle
            return parse(parser, text, rule)
        if (text, rule) not in parsed:
            parsed[text, rule] = parse(parser, text, rule)
        return copy.deepcopy(parsed[text, rule])

    patch.setattr(CachingConfigRepository, "load_config", load_config)
    patch.setattr(ConfigLoaderImpl, "_compose_config_from_defaults_list", merged_defaults)
    patch.setattr(defaults_list, "_create_interpolation_map", choices_if_read)
    patch.setattr(ConfigLoaderImpl, "_load_single_config", own_copy)
    patch.setattr(OverridesParser, "parse_rule", parse_rule)
