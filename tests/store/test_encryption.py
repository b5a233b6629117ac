from mercury_bot.store.encryption import Sealer


def test_a_home_makes_its_own_key_once_and_no_other_opens_what_it_sealed(tmp_path):
    one, other = tmp_path / "one", tmp_path / "other"
    one.mkdir()
    other.mkdir()
    sealed = Sealer(None, one).seal("a secret")
    assert (Sealer(None, other).unseal(sealed), Sealer(None, one).unseal(sealed)) == (None, "a secret")
