"""Files as people save and type them."""

import pytest

from adahmm import Event
from adahmm.io import write_events

EXPECTED = [Event(0, 15, "NA"), Event(15, 905, "café talk")]


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "start,end,label\r\n0,1.5,NA\r\n1.5,90.5,café talk"),
        ("a.CSV", "Label;END;Start\nNA;1,5;0\n;;\n\ncafé talk;90,5;1,5\n"),
        ("a.csv", "Meeting 3, Tuesday\n\nstart, end, label\n1.5, 90.5, café talk\n0, 1.5, NA\n"),
        ("a.csv", 'sep=,\n,Begin Time (s),EndTime,event\n0,0,"1,5",NA\n1,"1,5","90,5",café talk'),
        ("a.csv", "start_ms,duration (ms),label\n0,1500,NA\n1500,89000,café talk\n"),
        ("a.csv", "start_frame,end_frame,label\n0,15,NA\n15,905,café talk\n"),
        ("a.csv", "start,end,label\n0:00,0:01.5,NA\n1.5 s,00:01:30.5,café talk\n"),
        ("a.csv", "label,start,end\nNA,0,1.5\ncafé talk,1.5,90.5\nTotal,1.5,92\n"),
        ("a.csv", "Time,Name\nstart,end,label\n-,-,\n0,1.5,NA\n1.5,90.5,cafe\u0301 talk\n"),
        ("a.csv", "0,1.5,NA\n\\,10,99\n1.5,90.5,café talk\n"),
        ("a.tsv", "start\tend\tlabel\tnotes\r0\t1.5\tNA\r1.5\t90.5\tcafé talk\tloud\r"),
        ("a.txt", "Title\nlabel\tstart\tend\nNA\t0\t1.5\ncafé talk\t1.5\t90.5\n"),
        ("a.txt", "0,000000\t1,500000\tNA\r\n\\\t10\t99\r\n\r\n1,500000\t90,500000\tcafé talk"),
        ("a.txt", "Meeting 3\n\n0\t1.5\tNA\n1.5\t90.5\tcafé talk\n"),
        ("a.txt", '"0"\t"1.5"\t"NA"\n"1.5"\t"90.5"\t"café talk"\n'),
        ("a.txt", "0;1,5;NA\n1,5;90,5;café talk\n"),
        ("a.txt", "0 1.5 NA\n1.5  90.5 café talk\n"),
        ("a.lab", '0 15000000 NA -81.2\n15000000 905000000 "caf\\303\\251 talk" -3.0\n'),
    ],
)
def test_each_way_of_saving_gives_the_same_events(read, name, text, saved_as):
    assert read(name, text, saved_as=saved_as) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "start,end,label\n0,1,a\n\n3,2,b\n", "a.csv, line 4.*before its start"),
        ("a.csv", "start,end,label\n0,soon,a\n", "line 2.*'soon'"),
        ("a.csv", "start,end,label\n0,nan,a\n", "line 2.*'nan'"),
        ("a.csv", "start,end,label\n-1,1,a\n", "line 2.*before the recording"),
        ("a.csv", "start,end,label\n0,5,1,5,a\n", "line 2: 5 cells"),
        ("a.csv", "start,end,label\n0,1\n", "line 2: the label is blank"),
        ("a.csv", 'start,end,label\n0,1,"a\n1,2,b\n', "line 2: a quote"),
        ("a.csv", 'start,end,label\n0,"1,234",a\n', "line 2.*decimals or thousands"),
        ("a.csv", "start;end;label\n0,5;1.234;a\n", "line 2.*decimals or thousands"),
        ("a.csv", "start;end;label\n0;1.300;a\n", "line 2.*decimals or thousands"),
        ("a.csv", "start,end,event,speaker\n0,1,a,b\n", "line 1.*'event', 'speaker'"),
        ("a.csv", "von,bis,was\n0,1,a\n", "line 1: found no header"),
        ("a.txt", "0\t1\ta\n2\n", "a.txt, line 2"),
        ("a.txt", "#DIV/0!\t1\ta\n", "a.txt, line 1"),
        ("a.txt", "Some notes\n", "a.txt, line 1"),
        ("a.rttm", "SPEAKER m 1 0 1 <NA> <NA> Ann Lee <NA> <NA>", "line 1.*no spaces"),
        ("a.lab", "0 16000 a\n", "time_unit"),
        ("a.eaf", "<ANNOTATION_DOCUMENT>\n<TIER>\n", "a.eaf.*line 3"),
        ("a.TextGrid", "hello", "a.TextGrid is damaged"),
        ("a.xlsx", "", "a.xlsx is damaged"),
        ("a.ods", "", "cannot tell the format"),
    ],
)
def test_a_broken_or_ambiguous_file_is_named(read, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(name, text)


def test_options_settle_what_a_file_leaves_open(read):
    text = 'von,bis,was\n0,"1,200",é\n'
    names = {"start": "von", "end": "bis", "label": "was"}
    assert read("a.csv", text, columns=names, decimal=",") == [Event(0, 12, "é")]
    assert read("a.csv", text, columns=names, decimal=".") == [Event(0, 12000, "é")]
    assert read("a.phn", "0 16000 a", format="htk", time_unit=1 / 16000) == [Event(0, 10, "a")]
    assert read("a.txt", "0 1 é", saved_as="cp1252", encoding="cp1252") == [Event(0, 10, "é")]
    with pytest.raises(ValueError, match=r"line 2.*encoding="):
        read("a.txt", "0 1 a\n1 2 é\n", saved_as="cp1252")


def test_recordings_and_tiers_are_chosen_by_name(read):
    text = "file,tier,start,end,label\nm1,x,0,1,a\nm2,x,1,2,b\nm2,y,2,3,c\n"
    assert read("a.csv", text, recording="m1") == [Event(0, 10, "a")]
    assert read("a.csv", text, recording="m2", tier="y") == [Event(20, 30, "c")]
    with pytest.raises(ValueError, match=r"several recordings.*'m1', 'm2'"):
        read("a.csv", text)
    with pytest.raises(ValueError, match=r"no tier 'z'.*'x', 'y'"):
        read("a.csv", text, recording="m2", tier="z")


def test_a_word_in_a_master_label_file_spans_its_phones(read):
    text = '#!MLF!#\n"*/u1.lab"\n0 1000000 ay -5.0 ice\n1000000 3000000 s\n.\n"*/u2.lab"\n.\n'
    assert read("a.mlf", text, tier="1") == [Event(0, 1, "ay"), Event(1, 3, "s")]
    assert read("a.mlf", text, recording="u1", tier="2") == [Event(0, 3, "ice")]
    assert read("a.mlf", text, recording="u2") == []


def test_a_short_event_keeps_a_frame_where_there_is_room(read):
    events = read("a.txt", "0 1 a\n1.02 1.04 b\n2 2 point\n2.95 3 c\n3 5 d\n4 4.01 inside", 5)
    assert [(e.start, e.stop) for e in events] == [
        *[(0, 5), (5, 6), (10, 11), (14, 15), (15, 25), (20, 21)]
    ]


def test_a_warning_counts_what_is_left_out(read):
    with pytest.warns(UserWarning, match=r"2 events shorter than a frame.*line 2"):
        events = read("a.txt", "0 1 a\n1 1.02 b\n1.02 1.04 c\n1.04 2 d\n", 5)
    assert events == [Event(0, 5, "a"), Event(5, 10, "d")]
    with pytest.warns(UserWarning, match="1 event without a label"):
        assert read("a.txt", "0\t1\t\n1\t2\ta\n") == [Event(10, 20, "a")]


def test_a_textgrid_is_read_whole_or_not_at_all(read, tmp_path):
    write_events(tmp_path / "whole.TextGrid", EXPECTED, 10)
    text = (tmp_path / "whole.TextGrid").read_text(encoding="utf-8")
    assert read("a.TextGrid", text.replace("= 1.5 ", "= 15e-1 ")) == EXPECTED
    with pytest.raises(ValueError, match="cut short"):
        read("a.TextGrid", text[: text.index("intervals [2]")])
    with pytest.raises(ValueError, match=r"line 18.*more here than"):
        read("a.TextGrid", text.replace("size = 2", "size = 1"))


def test_labels_that_run_past_the_features(read):
    text = "0\t1\ta\n1\t3.12\tb\n"
    assert read("a.txt", text, n_frames=30) == [Event(0, 10, "a"), Event(10, 30, "b")]
    with pytest.warns(UserWarning, match="left out 1 event after the last frame"):
        assert len(read("a.txt", text + "3.12\t3.3\tc\n", n_frames=30)) == 2
    with pytest.raises(ValueError, match=r"line 2.*15 frames.*check the frame rate"):
        read("a.txt", text, n_frames=15)
