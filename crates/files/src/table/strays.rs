//! Numbers that lie so far from the rest of their column that they would set its scale, as slips
//! and codes such as -9999 do.

/// How many times wider than the bulk of a column the gap before a stray number is.
const GAP: f64 = 20.0;

/// Where a column's numbers lie, apart from some stray ones.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Strays {
    /// The stray number that lies farthest out.
    pub farthest: f64,
    /// The least and the greatest of the others.
    pub usual: [f64; 2],
}

impl Strays {
    /// Looks at 30 or more `numbers`, of which NaN are left out.
    pub fn among(numbers: impl IntoIterator<Item = f64>) -> Option<Self> {
        Self::beyond(numbers, GAP)
    }

    /// The same, for those behind a `gap` of so many times the width of the bulk.
    pub fn beyond(numbers: impl IntoIterator<Item = f64>, gap: f64) -> Option<Self> {
        let mut all = Vec::from_iter(numbers.into_iter().filter(|number| !number.is_nan()));
        let count = Some(all.len()).filter(|&count| count >= 30)?;
        // Only the outer fifths need to be in order.
        let (lows, _, rest) = all.select_nth_unstable_by(count / 5, f64::total_cmp);
        let (.., highs) = rest.select_nth_unstable_by(rest.len() - 1 - count / 5, f64::total_cmp);
        lows.sort_unstable_by(f64::total_cmp);
        highs.sort_unstable_by(|a, b| b.total_cmp(a));
        // The bulk lacks the outer hundredth, and all of a code that is commoner than that.
        let tails = [&*lows, &*highs].map(|tail| {
            let past_code = tail.iter().position(|&number| number != tail[0]).unwrap_or(0);
            &tail[..=past_code.max(count.div_ceil(100))]
        });
        let [low, high] = tails.map(|tail| tail[tail.len() - 1]);
        let bulk = Some(high - low).filter(|&bulk| bulk > 0.0)?;
        let usual = tails.map(|tail| {
            let apart = tail.windows(2).rfind(|pair| (pair[0] - pair[1]).abs() > gap * bulk);
            apart.map_or(tail[0], |pair| pair[1])
        });
        let [below, above] = [usual[0] - lows[0], highs[0] - usual[1]];
        let farthest = if below > above { lows[0] } else { highs[0] };
        (below.max(above) > 0.0).then_some(Self { farthest, usual })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_and_codes_are_stray_and_a_long_tail_is_not() {
        let among = |number: fn(u16) -> f64| {
            Strays::among((0..1000).map(number)).map(|found| (found.farthest, found.usual))
        };
        assert_eq!(among(|n| if n == 7 { 1e8 } else { n.into() }), Some((1e8, [0.0, 999.0])));
        let coded = among(|n| if n % 10 == 0 { -9999.0 } else { f64::from(n % 10) });
        assert_eq!(coded, Some((-9999.0, [1.0, 9.0])));
        assert_eq!(among(|n| (f64::from(n) / 50.0).exp()), None);
        assert_eq!(among(|n| f64::from(n == 7)), None);
        assert_eq!(Strays::among([0.0, 1.0, 2.0, 1e9]), None);
    }
}
