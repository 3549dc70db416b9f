from django.core.files import File
from django.core.files.storage import FileSystemStorage, Storage


class RemoteStorage(Storage):
    """Like an object store, it gives no file a local path."""

    def __init__(self, bucket):
        self._bucket = FileSystemStorage(bucket)
        self._save, self.exists, self.delete = self._bucket._save, self._bucket.exists, self._bucket.delete
        self.listdir, self.size = self._bucket.listdir, self._bucket.size

    def _open(self, name, mode):
        return File(self._bucket.open(name, mode).file, name)
