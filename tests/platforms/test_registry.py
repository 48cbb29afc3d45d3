from coroner.platforms import registry


def test_every_filter_pattern_fits_cloudwatchs_limit():
    assert max(len(each.pattern) for each in (*registry().logs, registry().log_source("/a/users/group"))) <= 1024


def test_platforms_only_read():
    assert all(
        each.partition(":")[2].startswith(("Describe", "List"))
        for each in registry().actions + registry().event_actions
    )
