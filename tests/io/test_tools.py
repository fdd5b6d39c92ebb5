"""Label files in the forms that each annotation tool documents."""

import pytest

from adahmm import Event
from adahmm.io import MissingFrameRate, read_labels

AB = [Event(10, 25, "a"), Event(30, 40, "b")]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\t"
BORIS_7 = """Observation id,obs 1,,,,,,,
,,,,,,,,
Player #1,videos/pair.avi,,,,,,,
Time offset (s),{offset},,,,,,,
variable,value,,,,,,,
Time,Media file path,Total length,FPS,Subject,Behavior,Behavioral category,Comment,Status
"""
BORIS_8 = (
    "Observation id,Description,Time offset (s),FPS,Subject,Behavior,Modifier #1,Behavior type,"
    "Time,Media file name,Image index\n"
)


def boris_7(*rows, offset=0.0):
    lines = [
        f"{t},videos/pair.avi,190.000,25.0,{who},{what},,,{how}\n" for t, who, what, how in rows
    ]
    return BORIS_7.format(offset=offset) + "".join(lines)


def boris_8(*rows):
    lines = [f"{o},,0,25.000,{who},{what},,{how},{t},{o}.mp4,7\n" for o, t, who, what, how in rows]
    return BORIS_8 + "".join(lines)


def eaf(header="", before=""):
    return f"""<ANNOTATION_DOCUMENT AUTHOR="" DATE="2024-01-01T00:00:00Z" VERSION="3.0">{before}
    <HEADER TIME_UNITS="milliseconds">{header}</HEADER><TIME_ORDER>
    <TIME_SLOT TIME_SLOT_ID="x" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="y" TIME_VALUE="2500"/>
    </TIME_ORDER><TIER TIER_ID="mine" LINGUISTIC_TYPE_REF="lt"><ANNOTATION>
    <ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="x" TIME_SLOT_REF2="y">
    <ANNOTATION_VALUE>a</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
    <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="lt"/></ANNOTATION_DOCUMENT>"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Begin Time - ss.msec\tEnd Time - ss.msec\tmine\n1.0\t2.5\ta\n3.0\t4.0\tb\n"),
        (
            "a.txt",
            "Begin Time - msec\tEnd Time - msec\tDuration - msec\tx\n"
            "1000\t2500\t1500\ta\n3000\t4000\t1000\tb",
        ),
        ("a.txt", "mine\t\t1.0\t2.5\t1.5\ta\nmine\t\t3.0\t4.0\t1.0\tb\n"),
        ("a.txt", "mine\t\t1000\t2500\ta\nmine\t\t3000\t4000\tb\n"),
        (
            "a.txt",
            "mine\tAnn\t00:00:01.000\t1.0\t00:00:02.500\t2.5\t00:00:01.500\t1.5\ta\n"
            "mine\tAnn\t00:00:03.000\t3.0\t00:00:04.000\t4.0\t00:00:01.000\t1.0\tb\n",
        ),
        ("a.tsv", "x.wav\t1.0\t2.5\ta\ny.wav\nx.wav\t3.0\t4.0\tb\n"),
        ("a.tsv", "filename\tonset\toffset\tevent_label\nx\t1\t2.5\ta\ny\t\t\t\nz\nx\t3\t4\tb\n"),
        ("a.tsv", "onset\tduration\ttrial_type\n1\t1.5\ta\n2.6\t0.2\tn/a\n3\t1\tb\n"),
        ("a.txt", '"#file:///v.wav -- offset: 0"\n\nmine\t\t1.0\t2.5\ta\nmine\t\t3.0\t4.0\tb\n'),
        ("a.csv", "start (min:sec),end (min:sec),sound\n0:01,0:02.5,a\n0:03,0:04,b\n"),
        ("a.csv", "start_frame,end_frame,label,fps\n30,75,a,30\n90,120,b,30\n"),
        ("a.lab", "1.0 2.5 a\n3 4 b\n"),
        ("a.lab", "10000000 25000000 a 0\n30000000 40000000 b -1e3\n"),
        ("a.csv", "start_frame,end_frame,start_s,end_s,label\n30,75,1,2.5,a\n90,120,3,4,b\n"),
        ("a.csv", "onset_s,offset_s,onset_ms,offset_ms,label\n,,1000,2500,a\n,,3000,4000,b\n"),
        ("a.csv", "onset,duration,description\n1,1.5,a\n3,1,b\n"),
        ("a.csv", "start,end,Species\n1,2.5,a\n3,4,b\n"),
        ("a.csv", "Start (s),End (s),Scientific name,Common name\n1,2.5,x,a\n3,4,y,b\n"),
        ("a.csv", "start,end,description,label,subject\n1,2.5,x,a,\n3,4,y,b,\n"),
        (
            "a.txt",
            f"{RAVEN}Species\n1\tWaveform 1\t1\t1\t2.5\t0\ta\n1\tSpectrogram 1\t1\t1\t2.5\t0\ta\n"
            "2\tWaveform 1\t1\t3\t4\t0\t\n2\tSpectrogram 1\t1\t3\t4\t0\tb\n",
        ),
        (
            "a.csv",
            "Observation id,Start time,Subject,Behavior,Behavior type,Start (s),Stop (s)\n"
            "o,noon,m,a,STATE,1.000,2.500\no,noon,m,b,STATE,3.000,4.000\n",
        ),
        (
            "a.csv",
            "frame,label\n"
            + "".join(f"{i},{e.label}\n" for e in AB for i in range(e.start, e.stop)),
        ),
    ],
)
def test_each_tools_form_gives_the_same_events(read, name, text):
    assert read(name, text) == AB


def test_a_unit_is_taken_from_the_heading_and_never_guessed(read, saved):
    assert read("a.csv", "start (h),end (h),label\n0.5,1:00,a\n", 1) == [Event(1800, 3600, "a")]
    for text in [
        "start (fortnights),end (fortnights),label\n1,2,a\n",
        "start_sample,end_sample,label\n1,2,a\n",
        "start_ms,end,label\n1,2,a\n",
        "mine,1,2,a\n",
    ]:
        with pytest.raises(ValueError, match=r"unit of .* time_unit="):
            read("a.csv", text)
        assert read("a.csv", text, time_unit=2) == [Event(20, 40, "a")]
    with pytest.raises(ValueError, match="time_unit="):
        read("a.lab", "0 3200 a\n3200 4800 b\n" + "160000 163200 c\n")
    with pytest.raises(MissingFrameRate):
        read_labels(saved("start_frame,end_frame,label\n1,2,a\n"))


@pytest.mark.parametrize(
    ("column", "option"),
    [
        *[(name, "recording") for name in ["Observation id", "Video", "video_id", "notated_path"]],
        *[(name, "tier") for name in ["Subject", "animal_id", "Channel", "speaker"]],
    ],
)
def test_recordings_and_subjects_are_never_merged(read, column, option):
    text = f"{column},start,end,label\nx,1,2.5,a\ny,3,4,b\n"
    with pytest.raises(ValueError, match=rf"\['x', 'y'\] with {option}="):
        read("a.csv", text)
    assert read("a.csv", text, **{option: "y"}) == AB[1:]


def test_two_columns_may_name_a_recording_between_them(saved):
    text = "session,file,start,end,label\nmon,1.wav,1,2,a\nmon,2.wav,1,2,b\ntue,1.wav,1,2,c\n"
    file = read_labels(saved(text))
    found = file.recording_for("data/tue/1.wav")
    assert [event.label for event in file.events(10, recording=found)] == ["c"]
    with pytest.raises(ValueError, match="may be any of"):
        file.recording_for("1.wav")


def test_a_recording_is_found_by_its_file(saved):
    file = read_labels(saved("file,start,end,label\nD:\\v\\m1.avi,1,2,a\nm1.5.avi,1,2,a\nm2,1,2,a"))
    assert file.recording_for("tracks/m1DLC_resnet50.csv") == "D:\\v\\m1.avi"
    assert file.recording_for("m1.5.csv") == "m1.5.avi"
    assert file.recording_for("M2.dlc.csv") == "m2"
    assert file.recording_for("m3.csv") is None


def test_rttm_channels_and_shifted_fields(read):
    text = "SPEAKER m 1 1 1.5 <NA> <NA> a <NA> <NA>\nSPEAKER m 2 3 1 <NA> <NA> b <NA> <NA>\n"
    with pytest.raises(ValueError, match=r"\['1', '2'\] with tier="):
        read("a.rttm", text)
    assert read("a.rttm", text, tier=["1", "2"]) == AB
    for name in ["my file", "meeting 2"]:
        with pytest.raises(ValueError, match=r"line 1.*no spaces"):
            read("a.rttm", f"SPEAKER {name} 1 0.5 1.5 <NA> <NA> a <NA>\n")


def test_points_are_events_of_one_frame(read):
    point = [Event(12, 13, "a")]
    assert read("a.tsv", "onset\tduration\ttrial_type\n1.23\tn/a\ta\n") == point
    assert read("a.csv", "time,label\n1.23,a\n") == point
    assert read("a.csv", boris_7((1.23, "", "a", "POINT"))) == point
    assert read("a.txt", "1.29\t1.29\ta\n", n_frames=13) == point
    with pytest.raises(ValueError, match=r"\['until'\] is the end"):
        read("a.csv", "start,until,label\n1,2,a\n")
    with pytest.raises(ValueError, match="a row for each start and each stop"):
        read("a.csv", "time,event,type\n1,a,start\n2,a,stop\n")


def test_one_odd_row_does_not_block_the_rest(read):
    text = "file,start,end,label\nx,1,2.5,a\ny,soon,1,a\nz,2,1,a\nx,3,4,b\n"
    assert read("a.csv", text, recording="x") == AB
    with pytest.raises(ValueError, match=r"line 3.*'soon'"):
        read("a.csv", text, recording="y")
    with pytest.warns(UserWarning, match="1 event without a label.*line 3"):
        assert read("a.csv", "start,end,label\n1,2.5,a\n2.5,3,\n3,4,b\n") == AB


def test_boris_pairs_starts_and_stops_by_subject_and_behaviour(read, saved):
    rows = [(1, "m", "a", "START"), (2, "f", "a", "START"), (2.5, "m", "a", "STOP")]
    rows += [(3, "m", "b", "START"), (3.5, "f", "a", "STOP"), (4, "m", "b", "STOP")]
    for text in [boris_7(*rows), boris_8(*[("obs 1", *row) for row in rows])]:
        file = read_labels(saved(text))
        assert (file.format, file.frame_rate) == ("boris", 25)
        assert (file.recordings, file.tiers) == (["obs 1"], ["m", "f"])
        assert file.events(10, tier="m") == AB
        assert file.events(10, tier="f") == [Event(20, 35, "a")]
    assert read("a.csv", boris_7(*rows, offset=0.5), tier="f") == [Event(15, 30, "a")]
    with pytest.warns(UserWarning, match="1 event with only a START"):
        assert read("a.csv", boris_7(*rows[:-1]), tier="m") == AB[:1]


def test_raven_times_are_within_each_sound_file(read):
    header = f"{RAVEN}Begin File\tFile Offset (s)\tCommon Name\n"
    rows = "1\tS\t1\t1\t2.5\t0\tx.wav\t1\ta\n2\tS\t1\t63\t64\t0\ty.wav\t3\tb\n"
    assert read("a.txt", header + rows, recording="y") == AB[1:]
    with pytest.raises(ValueError, match="add Raven's measurement"):
        read("a.txt", header.replace("File Offset", "Delta Time") + rows, recording="y")


def test_elan_exports_a_column_for_each_tier(read):
    text = "Begin Time - ss.msec,End Time - ss.msec,hand,Behavior\n1,2.5,a,\n3,4,b,c\n"
    assert read("a.csv", text, tier="hand") == AB
    with pytest.raises(ValueError, match=r"\['hand', 'Behavior'\]"):
        read("a.csv", text)


def test_elan_times_are_the_medias(read):
    media = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///d/{}" MIME_TYPE="x" TIME_ORIGIN="{}"/>'.format
    assert read("a.eaf", eaf(media("v.mp4", 2000))) == [Event(30, 45, "a")]
    both = eaf(media("v.mp4", 2000) + media("my%20s.wav", 0))
    assert read("a.eaf", both, recording="my s") == AB[:1]
    with pytest.raises(ValueError, match="several recordings"):
        read("a.eaf", both)


def test_elan_may_leave_out_a_licences_url_and_a_propertys_name(read):
    assert read("a.eaf", eaf("<PROPERTY>x</PROPERTY>", "<LICENSE>ours</LICENSE>")) == AB[:1]


def test_a_master_label_file_may_have_one_name_in_two_folders(read):
    text = '#!MLF!#\n"*/x/u.lab"\n10000000 25000000 a\n.\n"*/y/u.lab"\n30000000 40000000 b\n.\n'
    assert read("a.mlf", text, recording="y/u") == AB[1:]
    with pytest.raises(ValueError, match=r"\['x/u', 'y/u'\]"):
        read("a.mlf", text, recording="u")


@pytest.mark.parametrize("form", ["text file", "short text file", "chronological text file"])
def test_textgrids_as_praat_saves_them(tmp_path, form):
    ask = pytest.importorskip("parselmouth").praat.call
    grid = ask("Create TextGrid", -1, 4, "words clicks", "clicks")
    ask(grid, "Insert boundary", 1, 2.5)
    ask(grid, "Set interval text", 1, 1, "item [3]:")
    ask(grid, "Set interval text", 1, 2, "hey! xmin = 2\nsize = 1")
    ask(grid, "Insert point", 2, 3, 'a "click"')
    ask(grid, f"Save as {form}", str(tmp_path / "a.TextGrid"))
    file = read_labels(tmp_path / "a.TextGrid")
    words = [Event(0, 25, "item [3]:"), Event(25, 40, "hey! xmin = 2\nsize = 1")]
    assert file.events(10, tier="words") == words
    assert file.events(10, tier="clicks") == [Event(30, 31, 'a "click"')]
    ask(grid, "Save as binary file", str(tmp_path / "a.TextGrid"))
    with pytest.raises(ValueError, match="binary form"):
        read_labels(tmp_path / "a.TextGrid")


def test_overlaps_are_settled_or_the_error_says_how_to_choose(read):
    text = "0 2 a\n1 3.1 a\n2.9 5 b\n"
    assert len(read("a.txt", text)) == 3
    assert read("a.txt", text, overlaps="error") == [Event(0, 30, "a"), Event(30, 50, "b")]
    with pytest.raises(ValueError, match=r"'b' and 'c' overlap at 4 s.*labels="):
        read("a.txt", text + "4 4.5 c\n", overlaps="error")
    assert len(read("a.txt", text + "4 4.5 c\n", overlaps="error", labels=["a", "c"])) == 2


@pytest.mark.parametrize("text", ["start,end\n1,2\n", "1,2,3,4,a\n"])
def test_an_error_advises_no_option_that_cannot_help(read, text):
    with pytest.raises(ValueError, match=r"(?i)add one") as error:
        read("a.csv", text)
    assert "=" not in str(error.value)
