from catalogs.mappings.undo import undo_action
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.sites.tallies import site_progress, update_tallies
from tests.catalogs.support import GLUCOSE, SODIUM, decide, upload


def test_progress_is_exact_both_before_and_after_a_worker_tallies_it(tests, admin, django_assert_num_queries):
    def progress():
        before = site_progress()
        update_tallies()
        with django_assert_num_queries(2):  # nothing is left to count
            assert site_progress() == before
        return {each.site.name: each[1:] for each in before}["west"]

    first = upload(admin, "site,term,count\nwest,Sugar,30\nwest,Salt,20\n")
    assert progress() == (2, 0, 50, 0)
    mistake = decide(admin, "Salt", GLUCOSE)
    assert progress() == (2, 1, 50, 20)
    undo_action(user=admin, action=mistake)
    decide(admin, "Sugar", SODIUM)
    decide(admin, "Sugar", GLUCOSE)
    with django_assert_num_queries(2):  # decisions leave nothing to count
        site_progress()
    assert progress() == (2, 1, 50, 30)
    upload(admin, "site,term,count\nwest,Sugar,40\n")
    assert progress() == (2, 1, 60, 40)
    withdrawal = withdraw_upload(user=admin, upload=first)
    assert progress() == (1, 1, 40, 40)
    undo_action(user=admin, action=withdrawal)
    assert progress() == (2, 1, 60, 40)
