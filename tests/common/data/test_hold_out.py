"""What is held out stays held out."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ppcommon.data.dataset import OBJECT, Dataset, Sample, Split
from ppcommon.data.digests import Digests
from ppcommon.data.splits import training_splits
from ppcommon.errors import UserError
from ppcommon.runtime.media.frame_names import frame_name, frame_of, video_of
from ppcommon.runtime.origin import Origin, digest

ONE = np.array([((0, 0, 5, 5), 0, 25, False, False)], OBJECT)


class ByName(Digests):
    """A picture's content is its file's name, so that no files are needed."""

    def of(self, samples):
        return [digest(sample.path.rpartition("/")[2].encode()) for sample in samples]


def data_set(root="a", **splits):
    made = {
        split: Split(
            split,
            ("cat",),
            [Sample(f"/{root}/{n}", (9, 9), ONE[: "empty" not in n], n) for n in names],
        )
        for split, names in splits.items()
    }
    return Dataset(Path(root), "VOC", ("cat",), made, [], [], name=root)


def divide(*sets, seed=0, origin=Origin(), resuming=False):  # noqa: B008
    """The names trained on, the names scored on, and the trained model's origin."""
    found = training_splits(sets, None, seed, ByName(), origin, resuming)
    after = origin.after_training(ByName().of(found.training.samples), found.set_aside)
    training, scored = (
        [Path(sample.path).name for sample in split.samples]
        for split in (found.training, found.validation)
    )
    return training, scored, after


def photos(numbers):
    return [f"{'empty' * (number % 7 == 0)}{number}.jpg" for number in numbers]


def frames(video, count):
    return [frame_name(video, 10 * number) for number in range(count)]


SEEDS = st.integers(0, 2**32)
# Few pictures, of which two sets often have the same ones.
SMALL = st.builds(
    lambda numbers, videos: photos(numbers) + [f for v in videos for f in frames(*v)],
    st.lists(st.integers(0, 30), unique=True, max_size=12),
    st.lists(st.tuples(st.sampled_from("uvwxyz"), st.integers(1, 9)), unique_by=lambda v: v[0]),
).filter(lambda names: any("empty" not in name for name in names))


def divided_or_skipped(*sets, **options):
    try:
        return divide(*sets, **options)
    except UserError:  # too few pictures
        assume(False)


@given(seed=SEEDS, first=st.integers(0, 10**6), more=st.integers(1, 300), videos=st.integers(0, 9))
def test_added_pictures_move_none_into_training_or_out_of_it(seed, first, more, videos):
    names = photos(range(first, first + 120))
    training, scored, _ = divide(data_set(all=names), seed=seed)
    names += photos(range(first + 120, first + 120 + more))
    names += [frame for video in range(videos) for frame in frames(f"v{video}", 5)]
    grown = divide(data_set("moved", all=names[::-1]), seed=seed)
    assert set(scored) <= set(grown[1]) and set(training) <= set(grown[0])
    assert sorted(grown[0] + grown[1]) == sorted(names)


def test_a_share_is_held_out_however_large_the_set_and_the_seed_chooses_it():
    names = photos(range(20_000))
    scored = divide(data_set(all=names))[1]
    assert len(scored) == pytest.approx(3000, rel=0.05)
    assert divide(data_set(all=names[:100]), seed=1)[1] != divide(data_set(all=names[:100]))[1]


def test_the_rule_is_the_same_in_every_release():
    assert divide(data_set(all=photos(range(30))))[1] == [
        "1.jpg",
        "6.jpg",
        "9.jpg",
        "11.jpg",
        "12.jpg",
        "19.jpg",
    ]


@settings(max_examples=150)
@given(seed=SEEDS, numbers=st.sets(st.integers(1, 6), min_size=2), other=SMALL, split=st.booleans())
def test_an_added_set_moves_none_into_training_even_if_it_has_copies(seed, numbers, other, split):
    first = data_set(all=photos(numbers))
    scored = divide(first, seed=seed)[1]
    added = data_set("b", train=other, val=["b.jpg"]) if split else data_set("b", all=other)
    for sets in ((first, added), (added, first)):
        training, now_scored, _ = divided_or_skipped(*sets, seed=seed)
        assert set(scored) <= set(now_scored) and set(training).isdisjoint(now_scored)


@settings(max_examples=200)
@given(seeds=st.tuples(SEEDS, SEEDS), names=SMALL, more=SMALL, other=SMALL)
def test_a_second_round_keeps_what_its_start_held_out_and_resumes_alike(seeds, names, more, other):
    before = divided_or_skipped(data_set(all=names), seed=seeds[0])
    assert divide(data_set(all=names), seed=seeds[0], origin=before[2], resuming=True) == before
    sets = data_set(all=list(dict.fromkeys(names + more))), data_set("b", all=other)
    after = divided_or_skipped(*sets, seed=seeds[1], origin=before[2])
    assert set(before[1]) <= set(after[1]) and set(before[0]).isdisjoint(after[1])
    assert set(after[0]).isdisjoint(after[1])
    assert divide(*sets, seed=seeds[1], origin=after[2], resuming=True) == after


def test_a_round_without_a_set_forgets_nothing_of_its_hold_out():
    first, second = data_set(all=photos(range(60))), data_set("b", all=photos(range(60, 120)))
    _, scored, origin = divide(first)
    origin = divide(second, origin=origin)[2]
    assert divide(first, seed=1, origin=origin)[1] == scored


@settings(max_examples=150)
@given(seed=SEEDS, names=SMALL)
def test_a_videos_frames_stay_together_and_both_sides_have_objects(seed, names):
    assume(len({video_of(name) or name for name in names if "empty" not in name}) > 1)
    sides = divide(data_set(all=names), seed=seed)[:2]
    training, scored = (set(filter(None, map(video_of, side))) for side in sides)
    assert training.isdisjoint(scored)
    assert all(any("empty" not in name for name in side) for side in sides)


@given(seed=SEEDS)
def test_one_video_is_trained_on_whole_beside_other_pictures_and_cut_in_time_alone(seed):
    video = frames("clip", 40)
    assert set(video) <= set(divide(data_set(all=video + photos(range(9))), seed=seed)[0])
    clip = data_set("b", all=video[::-1])
    assert set(video) <= set(divide(data_set(all=photos(range(9))), clip, seed=seed)[0])
    assert sorted(map(frame_of, divide(clip, seed=seed)[1])) == [0, 10, 20, 30, 40, 50]
    assert len(divide(clip, data_set(all=frames("other", 40)), seed=seed)[1]) == 40


def test_each_set_keeps_its_splits_and_none_trains_on_anothers():
    first = data_set(train=["a", "b", "their val"], val=["c"], test=["our test"])
    second = data_set("b", train=["d", "our test", "c"], val=["their val"])
    assert divide(first, second)[:2] == (["a", "b", "d"], ["c", "their val"])
    assert divide(first, data_set("b", val=["x", "a"]))[:2] == (["b", "their val"], ["c", "x", "a"])
    assert len(divide(data_set(val=["x", "y"]), data_set("b", val=["z", "w"]))[0]) == 2


def test_a_start_that_trained_on_everything_is_still_scored_and_resumes():
    data = data_set(all=photos(range(1, 30)))
    origin = Origin().after_training(ByName().of(data.samples()), [])
    found = divide(data, origin=origin)
    assert found[1] and divide(data, origin=found[2], resuming=True) == found
    with pytest.raises(UserError, match="fewer than two pictures"):
        divide(data_set(all=["a", "empty"]))
