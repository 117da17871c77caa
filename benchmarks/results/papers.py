"""The tables of egs/emodb/RESULTS.md that repeat the two papers, with the figures that they published."""

import numpy as np

from results.runs import Runs, Table, difference, percent, with_interval

KOCKMANN_EMODB = {"gmm_ubm": 57, "isv": 67, "isv_1": 63, "isv_5": 67}  # UA, section 6.3.
# UA on FAU Aibo's development splits, from Tables 3 to 9. Cells that our copy garbles are left out.
KOCKMANN_AIBO = {
    **{"mfcc": 36.4, "rasta": 37.4, "rasta_d": 41.8, "rasta_dd": 43.5, "rasta_ddd": 42.6, "sdc": 41.9},
    **{"dpe": 32.3, "dpec": 36.0},
    **{"gmm_ubm_8": 40.8, "gmm_ubm_16": 41.7, "gmm_ubm_32": 42.4, "gmm_ubm_64": 43.5, "gmm_ubm_128": 43.6},
    **{"ml_16": 42.7, "ml_32": 44.3, "ml_64": 44.0, "ml_128": 42.8},
    **{"mmi_16": 42.9, "mmi_64": 43.7, "mmi_128": 42.2},
    **{"gmm_ubm-isv": 44.1, "gmm_ubm-ml": 45.5, "gmm_ubm-mmi": 45.3},
    **{"isv-ml": 45.5, "isv-mmi": 45.1, "ml-mmi": 44.3},
    **{"isv-isv_rasta": 44.5, "isv-isv_sdc": 45.9, "isv-isv_dpe": 44.2},
    **{"isv_rasta-isv_sdc": 43.9, "isv_rasta-isv_dpe": 39.3, "isv_sdc-isv_dpe": 44.5},
}
# WA, Table 2. The paper does not say on which clips it selected features, so both rows get its figure.
VLASENKO = {"fl": 77.1, "tl": 74.9, "tl_sn": 79.6, "tl_fl_sn": 81.6}
VLASENKO |= {"tl_sn_fs": 83.2, "tl_sn_fs_whole": 83.2, "tl_fl_sn_fs": 89.9, "tl_fl_sn_fs_whole": 89.9}


def kockmann(runs: Runs) -> Table:
    results = runs.recipe("emodb", "kockmann2011").results
    yield "System", "UA (95% interval)", "Against `gmm_ubm`", "Cllr", "The paper's UA"
    for name, row in results.rows.items():
        if name != "fused":
            gain = "" if name == "gmm_ubm" else difference(results, name, "gmm_ubm")
            yield (
                f"`{name}`",
                with_interval(results, name),
                gain,
                f"{row['cllr']:.3f}",
                KOCKMANN_EMODB.get(name, ""),
            )


def feature_sets(runs: Runs) -> Table:
    results = runs.recipe("emodb", "study_features", "six_classes").results
    yield "Features", "UA (95% interval)", "WA", "The paper's UA, on Aibo"
    for name in list(results.rows)[:-1]:
        yield (
            f"`{name}`",
            with_interval(results, name),
            percent(results, name, "wa"),
            KOCKMANN_AIBO.get(name, ""),
        )


def sizes(runs: Runs) -> Table:
    results = runs.recipe("emodb", "study_sizes", "six_classes").results
    models = ("gmm_ubm", "ml", "mmi")
    yield "Components", *(f"`{model}`" for model in models), *(f"The paper's `{m}`, on Aibo" for m in models)
    for size in (8, 16, 32, 64, 128):
        names = [f"{model}_{size}" for model in models]
        ours = [percent(results, name) if name in results.rows else "" for name in names]
        yield size, *ours, *(KOCKMANN_AIBO.get(name, "") for name in names)


def ranks(runs: Runs) -> Table:
    recipe = runs.recipe("emodb", "study_rank", "six_classes")
    runs.keep_plot(recipe, "isv", "rank")
    systems = dict([(0, "gmm_ubm"), *recipe.experiment.sweeps[0].systems])
    yield "Eigenchannels", *map(int, systems)
    yield "UA", *(percent(recipe.results, name) for name in systems.values())
    yield "The paper's UA", *(KOCKMANN_EMODB.get(name, "") for name in systems.values())


def fusions(runs: Runs) -> Table:
    results = runs.recipe("emodb", "study_fusion", "six_classes").results
    yield "Pair", "UA of each", "UA, fused", "Against the better", "Cllr", "The paper's fused UA, on Aibo"
    for name, row in results.rows.items():
        if len(pair := name.split("-")) == 2:
            better = max(pair, key=lambda system: results.rows[system]["ua"])
            alone = ", ".join(percent(results, system) for system in pair)
            fused = percent(results, name), difference(results, name, better), f"{row['cllr']:.3f}"
            yield "`{}` + `{}`".format(*pair), alone, *fused, KOCKMANN_AIBO[name]


def vlasenko(runs: Runs) -> Table:
    results = runs.recipe("emodb", "vlasenko2007").results
    yield "System", "Protocol", "WA", "The paper's WA", "UA (95% interval)", "Features selected (median)"
    for system in results.systems[:-1]:
        name, selected = system.name, system.facts.get("selected features")
        accuracies = percent(results, name, "wa"), VLASENKO.get(name, ""), with_interval(results, name)
        yield f"`{name}`", system.protocol, *accuracies, round(np.median(selected)) if selected else ""


def mixtures(runs: Runs) -> Table:
    recipe = runs.recipe("emodb", "study_mixtures", "rated")
    runs.keep_plot(recipe, "fl", "mixtures")
    systems = dict(recipe.experiment.sweeps[0].systems)
    yield "Components", *map(int, systems)
    yield "WA", *(percent(recipe.results, name, "wa") for name in systems.values())


def states(runs: Runs) -> Table:
    recipe = runs.recipe("emodb", "study_states", "rated")
    runs.keep_plot(recipe, "hmm16", "states")
    yield "WA, by states", *(int(count) for count, _ in recipe.experiment.sweeps[0].systems)
    for sweep in recipe.experiment.sweeps:
        accuracies = (percent(recipe.results, name, "wa") for _, name in sweep.systems)
        yield f"{sweep.name.removeprefix('hmm')} components a state", *accuracies


TABLES = (kockmann, feature_sets, sizes, ranks, fusions, vlasenko, mixtures, states)
