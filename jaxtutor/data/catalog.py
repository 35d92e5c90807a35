"""The named data sets: where each is published, under what terms, and in which files."""

import dataclasses

_FAMILIES = "family_closing", "family_zone", "family_spacing"
# The cohorts that each name stands for.
GENERATED = {
    "demo": ("demo_a", "demo_b"),
    "families": _FAMILIES,
    **{name: (name,) for name in ("demo_a", "demo_b", *_FAMILIES, "xes3g5m_sim", "junyi_sim")},
}


@dataclasses.dataclass(frozen=True)
class Published:
    page: str
    files: tuple[str, ...]  # as the message for missing data lists them
    logs: tuple[str, ...]  # patterns for the file of answers, best first
    terms: str
    downloads: dict[str, tuple[str, str]] = dataclasses.field(default_factory=dict)  # URL, SHA-256
    download_size: str = ""
    stand_in: str | None = None  # a generated set of the same size


def _folds(folder: str, parts: list[str], maps: dict[str, str]) -> dict[str, tuple[str, str]]:
    commit = "01b7e8d7d7c862cabc9467108e3e7f2555653a88"
    base = f"https://raw.githubusercontent.com/arghosh/AKT/{commit}/data/{folder}"
    hashes = {f"{folder}_test{k}.csv": digest for k, digest in enumerate(parts, 1)} | maps
    return {name: (f"{base}/{name}", digest) for name, digest in hashes.items()}


_ASSISTMENTS = (
    "ASSISTments, Worcester Polytechnic Institute; under the terms on the publisher's page"
)
_ASSISTMENTS_SITE = "https://sites.google.com/site/assistmentsdata"
_KDD_CUP = "KDD Cup 2010, Carnegie Learning and DataShop; under DataShop's terms"
_KDD_CUP_PAGE = "https://pslcdatashop.web.cmu.edu/KDDCup/"
_XES3G5M_URL = (
    "https://drive.usercontent.google.com/download"
    "?id=1eFiIYyh5O2V90RA0brammGH6EpHvPDQe&export=download&confirm=t"
)

PUBLISHED = {
    "xes3g5m": Published(
        "https://github.com/ai4ed/XES3G5M",
        (
            "question_level/train_valid_sequences_quelevel.csv",
            "question_level/test_quelevel.csv",
            "metadata/questions.json",
            "metadata/kc_routes_map.json",
        ),
        (),
        "Liu et al. 2023; under the terms on the publisher's page",
        {
            "XES3G5M.tar.gz": (
                _XES3G5M_URL,
                "62d145bd995248f78726a0b6ab69612cf418e3118d0fe01bfe6f4c61b5072f73",
            )
        },
        "373 MB, 8 GB unpacked",
        "xes3g5m_sim",
    ),
    "junyi2015": Published(
        "https://pslcdatashop.web.cmu.edu/Files?datasetId=1198",
        ("junyi_ProblemLog_original.csv", "junyi_Exercise_table.csv"),
        ("junyi_ProblemLog_original.csv",),
        "Junyi Academy; Chang, Hsu and Chen 2015; under DataShop's terms",
    ),
    "junyi2020": Published(
        "https://www.kaggle.com/datasets/junyiacademy/"
        "learning-activity-public-dataset-by-junyi-academy",
        ("Log_Problem.csv", "Info_Content.csv"),
        ("Log_Problem.csv",),
        "Junyi Academy; CC BY-NC-SA 4.0",
        stand_in="junyi_sim",
    ),
    "assist2009": Published(
        f"{_ASSISTMENTS_SITE}/home/2009-2010-assistment-data/skill-builder-data-2009-2010",
        ("skill_builder_data_corrected.csv",),
        ("skill_builder_data_corrected*.csv", "skill_builder_data.csv"),
        _ASSISTMENTS,
        _folds(
            "assist2009_pid",
            [
                "7a1cb2bc8045dbe1016253fdd1dc831b26580638e15a7b7b99c5d7c73d3c3915",
                "547c17ad179e850edc7a8a8a1e74a2e371e5eaeafcb2c375b7ae53248e733db0",
                "deb07f638f84e391c170ca3bdc87eb07001c8034e6f5b87817876378b20ff3ee",
                "b6a8edbe565cfae154ccae93584d69d7bd99a8341ac3e481ea1c569b9239ecc3",
                "be0b93bd7f94c4d489f2950eb818d2a6d96ebd5ddb2342ee152695d504c40fa5",
            ],
            {
                "problems.json": "e79a0a91549238058f2e6f3ddf393dd08476285275f26f35291d15f5aa3563e2",
                "skill.json": "f3a3e5e9d719c264b28a8bcedf5a7debfbf51f3c6c78db206175f0c443de6ccd",
            },
        ),
        "4 MB",
    ),
    "assist2012": Published(
        f"{_ASSISTMENTS_SITE}/datasets/2012-13-school-data-with-affect",
        ("2012-2013-data-with-predictions-4-final.csv",),
        ("2012-2013-data-with-predictions-4-final.csv",),
        _ASSISTMENTS,
    ),
    "assist2015": Published(
        _ASSISTMENTS_SITE,
        ("2015_100_skill_builders_main_problems.csv",),
        ("2015_100_skill_builders_main_problems.csv",),
        _ASSISTMENTS,
        _folds(
            "assist2015",
            [
                "7d3155b38d5753a111412467c7f7e00d66b2f56979393c948612e43a7b12ce49",
                "042debf8136c6b9ff0f61dc44941bf4e804fdf35cf0ecb7bab59595a32be77dd",
                "df56f8dbd0f9315089006defdc6435a6ea045f4cf46591e56b4d058af63426e8",
                "80cdfcfc11996ad88c37b335b4257ade2068545cea85629d48451c6aa03a3d42",
                "6fa99680187ccdc8b220427e79eea3ab5bb9928e78d0db4987571c913e37323d",
            ],
            {"skill.json": "b9b901c5553af57e236b8491fc6c2757c97b9a77e1daf855fff961bf63fef076"},
        ),
        "4 MB",
    ),
    "assist2017": Published(
        "https://sites.google.com/view/assistmentsdatamining/dataset",
        ("anonymized_full_release_competition_dataset.csv",),
        ("anonymized_full_release_competition_dataset.csv", "student_log_*.csv"),
        _ASSISTMENTS,
        _folds(
            "assist2017_pid",
            [
                "32d1580467edb4b87ec9773fada2e3439c820c0640d5e618a80f49b2a9bcd582",
                "c40e2eb18e3079cedc92af1a0a9eeceebd3a5d43fc9da4df8f16009e96197857",
                "504ce41c75545f2f43ea1a6c228ef032596a0d8bd3819fa013aab4c558d2c2a4",
                "fe758a0e545eb51594e5ee8cee01ae1898d7f3a8ef5f87c86df4bacfa6ea8800",
                "7659d973bf2517105070b573444d39e7899323fee28cf93bf3c921363eaedc5c",
            ],
            {
                "problems.json": "29a035b367448bb807766924c6ae87c714dcccd1b4cc2896b4aee8c202d84943",
                "skill.json": "100e4c47b82a33582343998c5e245156ea2ab04ed4209aa34a6b2cb459be1ff1",
            },
        ),
        "9 MB",
    ),
    "algebra2005": Published(
        _KDD_CUP_PAGE,
        ("algebra_2005_2006_train.txt",),
        ("algebra_2005_2006_train.txt", "algebra*_master*.txt"),
        _KDD_CUP,
    ),
    "bridge2006": Published(
        _KDD_CUP_PAGE,
        ("bridge_to_algebra_2006_2007_train.txt",),
        ("bridge_to_algebra_2006_2007_train.txt", "bridge*_master*.txt"),
        _KDD_CUP,
    ),
    "nips34": Published(
        "https://eedi.com/projects/neurips-education-challenge",
        (
            "train_data/train_task_3_4.csv",
            "metadata/answer_metadata_task_3_4.csv",
            "metadata/question_metadata_task_3_4.csv",
            "metadata/subject_metadata.csv",
        ),
        ("train_task_3_4.csv", "test_public_task_4*.csv", "test_private_task_4*.csv"),
        "Eedi; CC BY-NC-ND 4.0",
    ),
    "ednet": Published(
        "https://github.com/riiid/ednet",
        ("KT1/u*.csv", "contents/questions.csv"),
        (),
        "Riiid; CC BY-NC 4.0",
    ),
}
