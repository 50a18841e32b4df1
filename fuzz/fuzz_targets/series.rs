//! Tables of series, with their dates and times.

#![no_main]

use cnp::{Columns, Series};
use credence_fuzz::{file_of, start};

fn seeds() -> Vec<Vec<u8>> {
    let x = [
        "1.5",
        "2020-01-31",
        "31/01/20 2:30 PM",
        "31 Jan 2020",
        "2020-01-31T09:30:01.5-05:00",
        "9:05",
        "2020-Q1",
    ];
    x.map(|x| format!("id,g,x,y\na,1,{x},2\na,1,{x},\nb,2,{x},3\nb,2,,4\n").into_bytes()).into()
}

libfuzzer_sys::fuzz_target!(init: start("series", seeds), |bytes: &[u8]| {
    let columns = Columns::new("id", ["x"], ["y"]).group("g");
    let Ok(series) = Series::read(file_of(bytes), &columns) else { return };
    let notation = series.columns().notations[0];
    for &x in series.members().iter().flat_map(|member| &member.x) {
        assert!(x.is_finite());
        let _ = notation.parse(&notation.format(x));
    }
    let _ = series.hold_out(0);
});
