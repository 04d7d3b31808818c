from django.apps import AppConfig

from xaistudy.storage.data_directory import store_opened


class StudyConfig(AppConfig):
    name = "study"

    def ready(self) -> None:
        from study.privacy import erase_again

        # The database may be older than the ledger: it can have been copied back or restored by other means.
        store_opened.connect(lambda **arguments: erase_again(), weak=False)
