"""The labels and the classes of `pf.batches`."""

import pickle

import numpy as np
import planeflow as pf
from common import Case, noise

plot = pf.Recurrence()


def numbered(signals, **options):
    batches = pf.batches(signals, plot, 99, **options)
    return batches.classes, next(iter(batches)).labels.tolist()


def of_list(labels, **options):
    return numbered(noise(len(labels), 20), labels=labels, **options)


class Labels(Case):
    def tree(self, *names):
        root = self.folder()
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            np.save(root / name, noise(20))
        return root

    def test_classes_pass_from_one_set_to_another(self):
        root = self.tree("train/cat/a", "train/dog/a", "train/owl/a", "val/cat/a", "val/owl/a")
        classes, labels = numbered(root / "train", labels="folder")
        self.assertEqual((classes, labels), (["cat", "dog", "owl"], [0, 1, 2]))
        self.assertEqual(
            numbered(root / "val", labels="folder", classes=classes), (classes, [0, 2])
        )
        with self.assertRaisesRegex(ValueError, "dog/a.npy has the label 'dog', which is not in"):
            numbered(root / "train", labels="folder", classes=["cat", "owl"])

    def test_a_table_of_file_names_gives_classes_and_transcripts(self):
        root = self.tree("a", "b", "c")
        (table := root / "meta.csv").write_text("file,kind,text\nc,cat,Miaow\nb,dog,\na,dog,Woof\n")
        signals = pickle.loads(pickle.dumps(pf.read(root, labels=table)))
        self.assertEqual(signals.column("text"), ["Woof", "", "Miaow"])
        self.assertEqual(numbered(signals[1:], labels="column:kind"), (["cat", "dog"], [1, 0]))
        for words, labels in (
            ("'column:kind', 'column:text'", "column"),
            ("'column:kind', 'column:text'", "column:class"),
            ("b.npy has an empty label", "column:text"),
            ("pf.read", table),
            ("pf.read", "meta.csv"),
        ):
            with self.subTest(labels), self.assertRaisesRegex(ValueError, words):
                numbered(signals, labels=labels)

    def test_numbers_sort_by_value_and_equal_ones_are_one_class(self):
        table = self.folder() / "rows.csv"
        texts = [*map(str, range(12)), "1.0", "1e1"]
        table.write_text("".join(f"{text},1,5,3,8\n" for text in texts))
        signals = pf.read(table, skip_columns=1, time_axis=1)
        self.assertEqual(numbered(signals, labels="column"), (texts[:12], [*range(12), 1, 10]))
        self.assertEqual(of_list(["b", "10", -1, "9"]), (["-1", "9", "10", "b"], [3, 2, 0, 1]))

    def test_numbers_come_as_they_are_unless_there_are_classes(self):
        self.assertEqual(of_list([7, 3]), (None, [7, 3]))
        self.assertEqual(of_list(np.array([0.5, 2], object)), (None, [0.5, 2]))
        self.assertEqual(of_list([7.0, 3.0], classes=[3, "5", 7]), (["3", "5", "7"], [2, 0]))
        with self.assertRaisesRegex(ValueError, "twice"):
            of_list([1], classes=["1", "1.0"])

    def test_an_empty_label_stops(self):
        for labels in (["a", ""], ["a", " "], ["a", None], ["a", np.nan], [1, np.nan], [1, None]):
            with self.subTest(labels), self.assertRaisesRegex(ValueError, "signal 1 has an empty"):
                of_list(labels)

    def test_objects_are_no_labels(self):
        for label in ({"box": 1}, object(), 1j, np.datetime64("2026")):
            with self.subTest(label), self.assertRaisesRegex(TypeError, "string"):
                of_list([label, label])
        with self.assertRaisesRegex(ValueError, "one array"):
            of_list([["a"], ["a", "b"]])

    def test_nested_folders_stop_with_advice_that_works(self):
        root = self.tree("no/s1/a", "no/s2/a", "yes/s1/a")
        with self.assertRaisesRegex(ValueError, "'no' or 's1'") as caught:
            numbered(root, labels="folder")
        advice = str(caught.exception).split("labels=")[2].split(" for ")[0]
        self.assertEqual(numbered(root, labels=eval(advice)), (["no", "yes"], [0, 0, 1]))
        with self.assertRaisesRegex(ValueError, "loose.npy"):
            numbered(self.tree("cat/a", "loose"), labels="folder")

    def test_a_folder_above_all_classes_is_none_of_them(self):
        root = self.tree("audio/cat/a", "audio/dog/a")
        self.assertEqual(numbered(root, labels="folder"), (["cat", "dog"], [0, 1]))
