//! Means with confidence intervals.

/// A mean over seeds, with the ends of its 95% confidence interval. One seed gives no interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub mean: f64,
    pub interval: Option<(f64, f64)>,
}

/// The 97.5% quantiles of Student's t distribution, from one degree of freedom on.
const STUDENT: [f64; 9] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];

fn student(freedom: usize) -> f64 {
    // Beyond the table, the Cornish-Fisher expansion is right to three decimals.
    let inverse = 1.0 / freedom as f64;
    STUDENT
        .get(freedom - 1)
        .copied()
        .unwrap_or(1.959_964 + inverse * (2.372_27 + inverse * (2.822_5 + inverse * 2.555_8)))
}

impl Estimate {
    /// Of ratios, so the interval is kept between 0 and 1.
    pub fn of(ratios: &[f64]) -> Option<Self> {
        let (count, freedom) = (ratios.len() as f64, ratios.len().checked_sub(1)?);
        let mean = ratios.iter().sum::<f64>() / count;
        let interval = (freedom > 0).then(|| {
            let variance = ratios.iter().map(|ratio| (ratio - mean).powi(2)).sum::<f64>() / (count - 1.0);
            let margin = student(freedom) * (variance / count).sqrt();
            ((mean - margin).max(0.0), (mean + margin).min(1.0))
        });
        Some(Self { mean, interval })
    }

    /// Half the width of the interval, on its wider side.
    pub fn margin(&self) -> Option<f64> {
        self.interval.map(|(low, high)| (self.mean - low).max(high - self.mean))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_published_table() {
        for (freedom, quantile) in [(10, 2.228), (19, 2.093), (30, 2.042), (120, 1.980)] {
            assert!((student(freedom) - quantile).abs() < 0.001, "{freedom}");
        }
    }

    #[test]
    fn the_interval_is_that_of_a_t_test() {
        // The standard deviation is 0.1, so the margin is 4.303 * 0.1 / sqrt(3).
        let (low, high) = Estimate::of(&[0.4, 0.5, 0.6]).unwrap().interval.unwrap();
        assert!((low - 0.2516).abs() < 1e-4 && (high - 0.7484).abs() < 1e-4);
    }
}
