//! Coverage as a table, as a gate and in the format of lcov.

use std::io;
use std::path::Path;

use blessim_debug::coverage::{Coverage, Ratio};
use blessim_host::{real_path, slashed};

use super::visible::visible;
use super::{Report, Sink};
use crate::result::{Case, Failure, Summary};

/// The most runs of lines that the table names for a file.
const GAPS: usize = 6;

/// A source's path from the working folder, if it is below that.
pub fn shown(path: &Path) -> String {
    let here = real_path(".").unwrap_or_default();
    visible(slashed(path.strip_prefix(here).unwrap_or(path)).as_bytes())
}

/// It is rounded down, so that only all is 100.
pub fn percent(Ratio { reached, of }: Ratio) -> String {
    (reached * 1000).checked_div(of).map_or("-".into(), |tenths| format!("{}.{}%", tenths / 10, tenths % 10))
}

/// Those of lines, branches and functions in all files.
pub fn totals(coverage: &Coverage) -> [Ratio; 3] {
    let ratios = coverage.0.values().map(|file| file.ratios());
    ratios.fold(Default::default(), |sums, ratios| std::array::from_fn(|n| sums[n] + ratios[n]))
}

pub fn table(coverage: &Coverage) -> String {
    if coverage.0.is_empty() {
        return "No coverage: no test ran an image that has source lines.\n".into();
    }
    let width = coverage.0.keys().map(|path| shown(path).chars().count()).max().unwrap_or(0).max("Total".len());
    let row = |name: &str, [lines, branches, functions]: [String; 3], missed: &str| {
        format!("{name:width$} {lines:>18} {branches:>18} {functions:>16}  {missed}").trim_end().to_owned() + "\n"
    };
    let cells = |ratios: [Ratio; 3]| ratios.map(|it| format!("{}/{} {:>6}", it.reached, it.of, percent(it)));
    let mut table = row("File", ["Lines", "Branches", "Functions"].map(String::from), "Lines not run");
    for (path, file) in &coverage.0 {
        let lines: Vec<_> = file.lines.iter().collect();
        let gaps = lines.chunk_by(|a, b| (*a.1 == 0) == (*b.1 == 0)).filter(|run| *run[0].1 == 0);
        let spell = |run: &[(&u32, _)]| {
            if let [first, .., last] = run { format!("{}-{}", first.0, last.0) } else { run[0].0.to_string() }
        };
        let mut gaps: Vec<_> = gaps.map(spell).collect();
        if gaps.len() > GAPS {
            gaps.splice(GAPS.., ["...".into()]);
        }
        let note = if file.is_missing { " (the file was not found)" } else { "" };
        table += &row(&shown(path), cells(file.ratios()), (gaps.join(", ") + note).trim_start());
    }
    table + &row("Total", cells(totals(coverage)), "")
}

/// The failure of a suite that has run less than this percentage of its lines.
pub fn shortfall(coverage: &Coverage, least: f64) -> Option<Case> {
    let [lines, ..] = totals(coverage);
    let why = match lines {
        Ratio { of: 0, .. } => "no test ran an image that has source lines".into(),
        Ratio { reached, of } if (100 * reached) as f64 >= least * of as f64 => return None,
        Ratio { reached, of } => format!("{reached} of {of} lines ran, which is {}", percent(lines)),
    };
    let failure = Failure::Check(format!("{why}; --fail-under asks for {least}%"));
    Some(Case { test: "(coverage)".into(), failures: vec![failure], ..Case::default() })
}

/// A tracefile, as `genhtml` reads it.
pub struct Lcov(pub Sink, pub Coverage);

impl Report for Lcov {
    fn test(&mut self, cases: &[Case]) -> io::Result<()> {
        cases.iter().for_each(|case| self.1.add(&case.analysis.coverage));
        Ok(())
    }

    fn end(&mut self, _: &Summary) -> io::Result<()> {
        let Self(out, coverage) = self;
        // A tool that reads the tracefile opens each source.
        for (path, file) in coverage.0.iter().filter(|(_, file)| !file.is_missing) {
            let [lines, branches, functions] = file.ratios();
            writeln!(out, "TN:\nSF:{}", path.to_string_lossy().replace(['\n', '\r'], "?"))?;
            file.functions.iter().try_for_each(|(name, (line, _))| writeln!(out, "FN:{line},{name}"))?;
            file.functions.iter().try_for_each(|(name, (_, count))| writeln!(out, "FNDA:{count},{name}"))?;
            writeln!(out, "FNF:{}\nFNH:{}", functions.of, functions.reached)?;
            for (line, counts) in file.branches() {
                for (n, count) in counts.iter().enumerate() {
                    // A dash says that the jump was not reached at all.
                    let count = if count + counts[n ^ 1] == 0 { "-".into() } else { count.to_string() };
                    writeln!(out, "BRDA:{line},0,{n},{count}")?;
                }
            }
            writeln!(out, "BRF:{}\nBRH:{}", branches.of, branches.reached)?;
            file.lines.iter().try_for_each(|(line, count)| writeln!(out, "DA:{line},{count}"))?;
            writeln!(out, "LF:{}\nLH:{}\nend_of_record", lines.of, lines.reached)?;
        }
        out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearly_all_is_not_shown_as_all() {
        assert_eq!(percent(Ratio { reached: 9999, of: 10000 }), "99.9%");
        assert_eq!(percent(Ratio { reached: 0, of: 0 }), "-");
    }
}
