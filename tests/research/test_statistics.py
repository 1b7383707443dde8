import numpy as np
import pytest
from scipy import special, stats

from recommender.statistics import SIGNIFICANCE_LEVEL
from tagsite.research import statistics
from tagsite.research.statistics import RatioSample


def draw_sample(rng, tagger_count, rate=0.2, first_id=0, activity=1, skew=1.2):
    """Return synthetic taggers whose activity and acceptance rates vary widely."""
    seen = np.ceil(activity * rng.lognormal(3, skew, tagger_count))
    accepted = rng.binomial(seen.astype(int), rng.beta(6 * rate, 6 * (1 - rate), tagger_count))
    return RatioSample(np.arange(tagger_count) + first_id, accepted.astype(float), seen)


def compute_winner_rate(sizes, seed_count, **second_arm):
    def compute_p_value(seed):
        rng = np.random.default_rng(seed)
        first = draw_sample(rng, sizes[0])
        second = draw_sample(rng, sizes[1], first_id=10**6, **second_arm)
        return statistics.compare_ratios(first, second, is_randomised=True).p_value

    return np.mean([compute_p_value(seed) <= SIGNIFICANCE_LEVEL for seed in range(seed_count)])


@pytest.mark.parametrize("sizes", [(6, 6), (4, 20), (30, 30), (300, 300)], ids=str)
def test_a_against_a_names_a_winner_about_one_time_in_twenty(sizes):
    assert 0.03 <= compute_winner_rate(sizes, 1000) <= 0.07


def test_an_arm_that_only_shows_more_is_no_winner():
    assert compute_winner_rate((20, 60), 600, activity=5) <= 0.08


def test_a_planted_difference_is_found():
    assert compute_winner_rate((100, 100), 100, rate=0.35) >= 0.85


def test_three_against_three_is_never_significant():
    assert compute_winner_rate((3, 3), 50, rate=0.9) == 0


@pytest.mark.parametrize(("tagger_count", "skew"), [(60, 1.2), (15, 1.2), (60, 0.5), (60, 1.8)])
def test_interval_coverage_is_within_a_point_of_95_percent(tagger_count, skew):
    rng = np.random.default_rng(0)
    samples = (draw_sample(rng, tagger_count, skew=skew) for _ in range(5000))
    intervals = [statistics.estimate_ratio(sample, is_share=True).interval for sample in samples]
    assert 0.94 <= np.mean([low <= 0.2 <= high for low, high in intervals]) <= 0.96


def test_equal_activity_gives_students_interval_and_the_paired_test():
    first, second = np.random.default_rng(0).binomial(50, 0.3, (2, 12)).astype(float)
    samples = [RatioSample(np.arange(12), counts, np.full(12, 50.0)) for counts in (first, second)]
    student_interval = stats.ttest_1samp(first / 50, 0).confidence_interval()
    ratio, interval = statistics.estimate_ratio(samples[0], is_share=True)
    offsets = (special.logit(interval) - special.logit(ratio)) * ratio * (1 - ratio)
    assert ratio + offsets == pytest.approx(np.array(student_interval))
    comparison = statistics.compare_ratios(*samples, is_randomised=False)
    assert comparison.p_value == pytest.approx(stats.ttest_rel(first, second).pvalue)


def test_a_zero_rate_among_few_taggers_has_a_wide_interval():
    sample = RatioSample(np.arange(3), np.zeros(3), np.full(3, 100.0))
    assert statistics.estimate_ratio(sample, is_share=True).interval[1] > 0.5


def test_the_detectable_difference_is_found_about_four_times_in_five():
    sample = draw_sample(np.random.default_rng(0), 2000)
    # A tenth of these taggers gives a standard error that is larger by the root of ten.
    difference = statistics.compute_detectable_difference(sample, [1, 1]) * 10**0.5
    assert 0.7 <= compute_winner_rate((100, 100), 300, rate=0.2 + difference) <= 0.9


def test_the_detectable_preference_is_found_about_four_times_in_five():
    rng = np.random.default_rng(0)
    credit_counts = np.ceil(rng.lognormal(2, 0.8, 60))
    preference = 0.5 + statistics.compute_detectable_preference(credit_counts)
    concentration = 1 / statistics.CREDIT_CORRELATION - 1

    def run_study():
        rates = rng.beta(concentration * preference, concentration * (1 - preference), 60)
        sample = RatioSample(
            np.arange(60), rng.binomial(credit_counts.astype(int), rates), credit_counts
        )
        return statistics.compute_preference_p_value(sample)

    assert 0.7 <= np.mean([run_study() <= SIGNIFICANCE_LEVEL for _ in range(200)]) <= 0.9


def test_an_unbounded_ratio_has_a_positive_interval_or_none():
    def get_interval(numerators):
        sample = RatioSample(
            np.arange(len(numerators)), np.array(numerators), np.ones(len(numerators))
        )
        return statistics.estimate_ratio(sample, is_share=False).interval

    low, high = get_interval([1, 1, 1, 2, 15])
    assert 0 < low < 4 < high
    assert get_interval([1, 100]) is None


def test_holm_correction_steps_down():
    assert statistics.apply_holm_correction([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
