from wtumi_trials.rollout.fingerprint import hash_packages


def test_digest_depends_on_source_but_not_on_prefix_or_configuration(tmp_path, monkeypatch):
    def hash_installation(prefix, source, configuration):
        directory = tmp_path / prefix / "example_package"
        (directory / "nested").mkdir(parents=True)
        (directory / "__init__.py").touch()
        (directory / "nested/module.py").write_text(source)
        (directory / "rig.yaml").write_text(configuration)
        monkeypatch.syspath_prepend(directory.parent)
        return hash_packages(["example_package"])

    expected_digest = hash_installation("client", "GAIN = 1", "kp: 1")
    assert hash_installation("worker", "GAIN = 1", "kp: 2") == expected_digest
    assert hash_installation("outdated_worker", "GAIN = 2", "kp: 1") != expected_digest
