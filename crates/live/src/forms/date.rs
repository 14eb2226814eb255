//! A day of the calendar, as `YYYY-MM-DD`.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Date {
    year: u16,
    month: u16,
    day: u16,
}

impl Date {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.splitn(3, '-').map(|part| part.parse().ok());
        let date = Self { year: parts.next()??, month: parts.next()??, day: parts.next()?? };
        let exists = (1..=9999).contains(&date.year)
            && (1..=12).contains(&date.month)
            && (1..=date.last_day()).contains(&date.day);
        exists.then_some(date)
    }

    pub fn next(self) -> Self {
        match self {
            Self { day, .. } if day < self.last_day() => Self { day: day + 1, ..self },
            Self { year, month: 12, .. } => Self { year: year + 1, month: 1, day: 1 },
            Self { month, .. } => Self { month: month + 1, day: 1, ..self },
        }
    }

    pub fn previous(self) -> Self {
        match self {
            Self { year, month: 1, day: 1 } => Self { year: year - 1, month: 12, day: 31 },
            Self { month, day: 1, .. } => {
                let before = Self { month: month - 1, ..self };
                Self { day: before.last_day(), ..before }
            }
            Self { day, .. } => Self { day: day - 1, ..self },
        }
    }

    fn last_day(self) -> u16 {
        let every = |years| self.year.is_multiple_of(years);
        match self.month {
            2 => 28 + u16::from(every(4) && (!every(100) || every(400))),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:04}-{:02}-{:02}", self.year, self.month, self.day)
    }
}

#[cfg(test)]
mod tests {
    use super::Date;

    #[test]
    fn days_follow_each_other() {
        let mut date = Date::parse("1899-12-31").unwrap();
        // Two centuries, of which only the second begins with a leap year.
        for _ in 0..200 * 365 + 49 {
            assert_eq!(date.next().previous(), date);
            date = date.next();
        }
        assert_eq!(date.to_string(), "2099-12-31");
        assert_eq!(["0000-00-00", "2023-02-29", "32/13/2025"].map(Date::parse), [None; 3]);
    }

    self_fuzz::survives_fuzzing! {
        steps = 20_000,
        seeds = ["0001-01-01", "2024-02-29", "9999-12-31"],
        tokens = ["-", "+", "0", "12", "31", "65535"],
        |text: &String| if let Some(date) = Date::parse(text) {
            assert_eq!(Date::parse(&date.to_string()), Some(date));
            assert_eq!([date.next().previous(), date.previous().next()], [date; 2]);
        },
    }
}
